"""Start the node's parts in order, and stop them in reverse."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from dicom_io.errors import InputError
from node.delivery.courier import Courier
from node.profiles import check_files
from node.records.database import Database
from node.records.migrations import migrate
from node.results import inspection, scan
from node.service import jobs
from node.service.dispatcher import Dispatcher
from node.service.jobs import Job
from node.service.receiver import Receiver
from node.service.storage import Storage
from node.service.web import serving, web_app
from node.service.work import Work
from node.settings import DicomListener, Site, WebListener
from node.worker import Worker


@contextmanager
def running_node(site: Site) -> Iterator[Database]:
    if not site.sources:
        raise InputError(
            "The site file lists no [[sources]], so the node would accept nothing: add the scanner."
        )
    check_files(site.profiles)
    with ExitStack() as parts:
        parts.callback(os.umask, os.umask(0o077))  # patient data is for the node's user alone
        storage = parts.enter_context(_own_data_folder(site))
        database = Database(site.data_dir)
        parts.callback(database.engine.dispose)
        migrate(database)

        changed = threading.Event()
        # Two workers, so that originals are forwarded while analyses queue.
        analyst, reader = Worker(scan.warm_up), Worker(inspection.warm_up)
        work, courier = (
            Work(site, database, storage, reader, analyst, changed.set),
            Courier(site, database, reader),
        )
        for stop in (jobs.stop, analyst.stop, reader.stop, courier.stop):
            parts.callback(stop)
        jobs.start(
            site.data_dir, {Job.ADMIT: work.admit, Job.ANALYSE: work.analyse, Job.DELIVER: courier.deliver}
        )

        receiver = Receiver(site, database, storage, changed.set)
        dispatcher = Dispatcher(database, courier, receiver.traffic, site.quiet_seconds, changed)
        dispatcher.start()
        parts.callback(dispatcher.stop)
        with _listening("dicom", site.dicom):
            receiver.start()
        parts.callback(receiver.stop)
        with _listening("web", site.web):
            parts.enter_context(serving(web_app(storage), site.web.host, site.web.port))
        yield database


@contextmanager
def _own_data_folder(site: Site) -> Iterator[Storage]:
    lock = FileLock(site.data_dir / "serve.lock", blocking=False)
    try:
        site.data_dir.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"Another node is using {site.data_dir}: stop it, or choose another data_dir."
        ) from error
    except OSError as error:
        raise InputError(f"The data folder {site.data_dir} cannot be written: {error.strerror}.") from error
    try:
        storage = Storage(site.data_dir)
        storage.clear_incoming()
        yield storage
    finally:
        lock.release()


@contextmanager
def _listening(table: str, listener: DicomListener | WebListener) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        address = f"{listener.host}:{listener.port}"
        raise InputError(
            f"Cannot listen on {address} ({error.strerror}): change [{table}] in the site file."
        ) from error
