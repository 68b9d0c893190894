"""Start a process's parts in order, and stop them in reverse."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from dicom_io.errors import InputError
from node.base.child_process import ChildProcess
from node.config.profiles import check_files
from node.config.site_file import Config, DicomListener, WebListener
from node.delivery.courier import Courier
from node.jobs import engine, recovery
from node.jobs.handlers import workers_handlers
from node.receive.commitment import Provider
from node.receive.dicom import Receiver
from node.receive.transfers import Transfers
from node.results import inspection, scan
from node.server.heartbeat import Presence, each_beat
from node.server.http import serving
from node.store.database import Database
from node.store.files import Files, data_folder
from node.store.processes import new_process_name
from node.store.queue import Job, Queue
from node.store.store import Store
from node.upkeep.backups import prepare_records
from node.upkeep.tidying import tidy
from node.web.app import web_app
from node.web.health import Health

_JOBS_STOP_SECONDS = 5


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
        transfers, provider = Transfers(store), Provider(store)

        living: Callable[[], list[str]] = [name].copy
        if config.database:
            presence = Presence(
                store.database, name, config.database.takeover_seconds, transfers.traffic if listens else None
            )
            presence.beat()
            stack.callback(presence.leave)
            stack.enter_context(each_beat("heartbeat", presence.beat))
            living = presence.living
        store.files.prepare()

        watch = recovery.Watch(store, living)
        stack.enter_context(_jobs(store, transfers, provider if listens else None, works=works))
        stack.enter_context(each_beat("watch on the jobs", watch.look))
        if listens:
            with _listening("dicom", config.dicom):
                stack.enter_context(Receiver(store, transfers, provider).listening())
            app = stack.enter_context(web_app(store, transfers, Health(store, watch)))
            with _listening("web", config.web):
                stack.enter_context(serving(app, config.web.host, config.web.port, config.web.tls, store))
        yield store


def _check(config: Config, *, listens: bool, works: bool) -> None:
    if listens and not config.sources:
        raise InputError(
            "The site file lists no [[sources]], so the node would accept nothing: add the scanner."
        )
    if not config.database and not (listens and works):
        raise InputError("Separate receivers and workers need PostgreSQL: add [database] to the site file.")
    check_files(config.profiles)


@contextmanager
def _jobs(store: Store, transfers: Transfers, provider: Provider | None, *, works: bool) -> Iterator[None]:
    """Only a receiver can answer a source on the association that asked."""
    handlers: dict[Job, Callable[..., object]] = {Job.ANSWER_SOURCE: provider.answer} if provider else {}
    queues = [each for each in Queue if (provider if each is Queue.SOURCES else works)]
    with ExitStack() as engine_stack, ExitStack() as stack:  # the jobs are cut short before the engine waits
        if provider:
            stack.callback(provider.stop)
        if works:
            # A child each, so that neither an analysis nor one destination's transcoding delays admission.
            analyst, reader = ChildProcess(scan.warm_up).wake(), ChildProcess(inspection.warm_up).wake()
            transcoder, stopping = ChildProcess(), threading.Event()
            courier = Courier(store, transcoder)
            for stop in (analyst.stop, reader.stop, transcoder.stop, courier.stop, stopping.set):
                stack.callback(stop)
            handlers |= workers_handlers(store, reader, analyst, courier, transfers.traffic)
            handlers[Job.ADMIT] = transfers.after_bursts(handlers[Job.ADMIT])
            handlers[Job.TIDY] = partial(tidy, store, stopping)
        engine.prepare_queues(store.database)
        recovery.queue_unfinished(store)
        name = store.files.process_name
        engine_stack.enter_context(
            engine.running_jobs(store.database, name, handlers, queues, _JOBS_STOP_SECONDS)
        )
        if works:
            engine.start_schedules()
        yield


@contextmanager
def _listening(table: str, listener: DicomListener | WebListener) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        address = f"{listener.host}:{listener.port}"
        raise InputError(
            f"Cannot listen on {address} ({error.strerror}): change [{table}] in the site file."
        ) from error
