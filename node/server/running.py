"""Start a process's parts in order, and stop them in reverse."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from dicom_io.errors import InputError
from node.base.child_process import ChildProcess, LazyChildProcess
from node.base.repeating import repeating
from node.config.profiles import check_files
from node.config.site_file import Config, DicomListener, WebListener
from node.delivery.courier import Courier
from node.jobs import engine as jobs
from node.jobs.dispatcher import Dispatcher
from node.jobs.engine import Job
from node.jobs.work import Work
from node.receive.dicom import Receiver
from node.results import inspection, scan
from node.server.heartbeat import BEAT_SECONDS, Presence
from node.server.http import serving
from node.store.database import Database
from node.store.files import Files, data_folder
from node.store.processes import new_process_name
from node.store.store import Store
from node.store.visits import Traffic, no_traffic
from node.upkeep.backups import prepare_records
from node.upkeep.tidying import tidying
from node.web.app import web_app


@contextmanager
def running_node(config: Config, *, listens: bool = True, works: bool = True) -> Iterator[Store]:
    """It `listens` for DICOM and HTTP, and `works` on jobs. On SQLite, one process does both."""
    _check(config, listens=listens, works=works)
    name = new_process_name(listens=listens, works=works)
    with ExitStack() as stack:
        stack.enter_context(data_folder(config))
        store = Store(config, Database(config, name), Files(config.data_dir, name))
        stack.callback(store.database.close)
        prepare_records(config, store.database)
        receiver = Receiver(store) if listens else None

        living: Callable[[], list[str]] = list
        if config.database:
            presence = Presence(
                store.database, name, config.database.takeover_seconds, receiver.traffic if receiver else None
            )
            presence.beat()
            stack.callback(presence.leave)
            stack.enter_context(repeating("heartbeat", presence.beat, BEAT_SECONDS))
            living = presence.living
        store.files.clear_incoming(living)

        if works:
            _start_jobs(stack, store, name, receiver.traffic if receiver else no_traffic)
            stack.enter_context(tidying(store))
        if config.database:

            def take_over() -> None:
                store.files.clear_incoming(living)
                if works:
                    jobs.take_over(living)

            stack.enter_context(repeating("takeover", take_over, BEAT_SECONDS))
        if receiver:
            with _listening("dicom", config.dicom):
                receiver.start()
            stack.callback(receiver.stop)
            with _listening("web", config.web):
                stack.enter_context(
                    serving(
                        stack.enter_context(web_app(store)), config.web.host, config.web.port, config.web.tls
                    )
                )
        yield store


def _check(config: Config, *, listens: bool, works: bool) -> None:
    if listens and not config.sources:
        raise InputError(
            "The site file lists no [[sources]], so the node would accept nothing: add the scanner."
        )
    if not config.database and not (listens and works):
        raise InputError("Separate receivers and workers need PostgreSQL: add [database] to the site file.")
    check_files(config.profiles)


def _start_jobs(stack: ExitStack, store: Store, name: str, traffic: Callable[[], Traffic]) -> None:
    # A worker each, so that neither an analysis nor one destination's transcoding delays admission.
    analyst, reader, transcoder = (
        ChildProcess(scan.warm_up),
        ChildProcess(inspection.warm_up),
        LazyChildProcess(ChildProcess),
    )
    work, courier = Work(store, reader, analyst), Courier(store.config, store.database, transcoder)
    for stop in (jobs.stop, analyst.stop, reader.stop, transcoder.stop, courier.stop):
        stack.callback(stop)
    handlers = {Job.ADMIT: work.admit, Job.ANALYSE: work.analyse, Job.DELIVER: courier.deliver}
    jobs.start(store.database, name, store.files.incoming, handlers)
    dispatcher = Dispatcher(store, courier, traffic)
    dispatcher.start()
    stack.callback(dispatcher.stop)


@contextmanager
def _listening(table: str, listener: DicomListener | WebListener) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        address = f"{listener.host}:{listener.port}"
        raise InputError(
            f"Cannot listen on {address} ({error.strerror}): change [{table}] in the site file."
        ) from error
