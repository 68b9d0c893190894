"""Start a process's parts in order, and stop them in reverse."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from dicom_io.errors import InputError
from node.delivery.courier import Courier
from node.profiles import check_files
from node.records.database import Database
from node.records.processes import new_process_name
from node.records.visits import Traffic, no_traffic
from node.results import inspection, scan
from node.service import jobs
from node.service.backups import prepare_records
from node.service.dispatcher import Dispatcher
from node.service.jobs import Job
from node.service.parts import Parts
from node.service.presence import BEAT_SECONDS, Presence
from node.service.receiver import Receiver
from node.service.repeating import repeating
from node.service.storage import Storage, data_folder
from node.service.tidying import tidying
from node.service.web import serving
from node.service.work import Work
from node.settings import DicomListener, Site, WebListener
from node.web.app import web_app
from node.worker import LazyWorker, Worker


@contextmanager
def running_node(site: Site, *, listens: bool = True, works: bool = True) -> Iterator[Parts]:
    """It `listens` for DICOM and HTTP, and `works` on jobs. On SQLite, one process does both."""
    _check(site, listens=listens, works=works)
    name = new_process_name(listens=listens, works=works)
    with ExitStack() as stack:
        stack.enter_context(data_folder(site))
        parts = Parts(site, Database(site, name), Storage(site.data_dir, name))
        stack.callback(parts.database.close)
        prepare_records(site, parts.database)
        receiver = Receiver(parts) if listens else None

        living: Callable[[], list[str]] = list
        if site.database:
            presence = Presence(
                parts.database, name, site.database.takeover_seconds, receiver.traffic if receiver else None
            )
            presence.beat()
            stack.callback(presence.leave)
            stack.enter_context(repeating("heartbeat", presence.beat, BEAT_SECONDS))
            living = presence.living
        parts.storage.clear_incoming(living)

        if works:
            _start_jobs(stack, parts, name, receiver.traffic if receiver else no_traffic)
            stack.enter_context(tidying(parts))
        if site.database:

            def take_over() -> None:
                parts.storage.clear_incoming(living)
                if works:
                    jobs.take_over(living)

            stack.enter_context(repeating("takeover", take_over, BEAT_SECONDS))
        if receiver:
            with _listening("dicom", site.dicom):
                receiver.start()
            stack.callback(receiver.stop)
            with _listening("web", site.web):
                stack.enter_context(
                    serving(stack.enter_context(web_app(parts)), site.web.host, site.web.port, site.web.tls)
                )
        yield parts


def _check(site: Site, *, listens: bool, works: bool) -> None:
    if listens and not site.sources:
        raise InputError(
            "The site file lists no [[sources]], so the node would accept nothing: add the scanner."
        )
    if not site.database and not (listens and works):
        raise InputError("Separate receivers and workers need PostgreSQL: add [database] to the site file.")
    check_files(site.profiles)


def _start_jobs(stack: ExitStack, parts: Parts, name: str, traffic: Callable[[], Traffic]) -> None:
    # A worker each, so that neither an analysis nor one destination's transcoding delays admission.
    analyst, reader, transcoder = Worker(scan.warm_up), Worker(inspection.warm_up), LazyWorker(Worker)
    work, courier = Work(parts, reader, analyst), Courier(parts.site, parts.database, transcoder)
    for stop in (jobs.stop, analyst.stop, reader.stop, transcoder.stop, courier.stop):
        stack.callback(stop)
    handlers = {Job.ADMIT: work.admit, Job.ANALYSE: work.analyse, Job.DELIVER: courier.deliver}
    jobs.start(parts.database, name, parts.storage.incoming, handlers)
    dispatcher = Dispatcher(parts, courier, traffic)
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
