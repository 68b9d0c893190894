"""A node in the test's process, whose job engine runs a few queues at a time, with a PACS and an EHR."""

import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dbos import DBOS
from pydicom import dcmread
from sqlalchemy import select

from node.config.site_file import load_config
from node.delivery.courier import Courier
from node.demo.tour import running_peers, write_site_file
from node.jobs import engine, recovery
from node.jobs.handlers import workers_handlers
from node.receive.transfers import Transfers
from node.store.arrivals import record_arrival
from node.store.database import Database
from node.store.files import Files
from node.store.outbox import retry_deliveries
from node.store.overview import read_overview
from node.store.queue import Job, Queue
from node.store.store import Store
from node.store.tables import Result, ResultState
from tests.support.datasets import save


class InlineProcess:
    def run(self, function, *arguments):
        return function(*arguments)

    def wake(self):
        return self

    def stop(self):
        pass


class FailingProcess:
    """It still records that there is no result, and does the work for a folder that it spares."""

    def __init__(self, error, spared_folder="none"):
        self.error, self.spared_folder, self.calls = error, spared_folder, 0

    def run(self, function, *arguments):
        is_spared = any(
            isinstance(each, Path) and each.name.startswith(self.spared_folder) for each in arguments
        )
        if is_spared or function.__name__ == "without_result":
            return function(*arguments)
        self.calls += 1
        raise self.error


class Clinic:
    def __init__(self, folder, ehr, config):
        self.folder, self.ehr = folder, ehr
        config.data_dir.mkdir()
        self.files, self.database = Files(config.data_dir, "test"), Database(config)
        self.files.prepare()
        self._engine, self._background = ExitStack(), {}
        self.database.migrate()
        self.store = Store(config, self.database, self.files)
        self.restart(config)

    def restart(self, config):
        self.config = self.store.config = config
        self.store.database = self.database
        self.transfers, self.reader, self.analyst = Transfers(self.store), InlineProcess(), InlineProcess()
        self.courier = Courier(self.store, InlineProcess())

    def change_destination(self, name, **settings):
        changed = [
            each.model_copy(update=settings) if each.name == name else each
            for each in self.config.destinations
        ]
        self.restart(self.config.model_copy(update={"destinations": tuple(changed)}))

    def receive(self, *datasets, sender="SCANNER"):
        for dataset in datasets:
            self.receive_file(save(dataset, self.files.incoming / "new"), dataset.SOPInstanceUID, sender)

    def receive_file(self, path, sop_uid, sender="SCANNER"):
        kept = self.files.keep_original(path)
        with self.database.writing() as session:
            record_arrival(session, kept, sop_uid, sender, time.time())

    def rows(self, table, *conditions):
        with self.database.reading() as session:
            return session.scalars(select(table).where(*conditions).order_by(table.id)).all()

    @contextmanager
    def running_jobs(self, *queues, **handlers):
        """DBOS is one to a process, so an inner block starts it anew, with the queues of both."""
        outer = self._background
        self._start_engine(outer | dict.fromkeys(queues, handlers))
        try:
            yield
        finally:
            self._start_engine(outer)

    def _start_engine(self, queues):
        self._engine.close()
        self._background = queues
        if not queues:
            return
        if not self.database.has_jobs:
            engine.prepare_queues(self.database)
        recovery.queue_unfinished(self.store)
        handlers = workers_handlers(
            self.store, self.reader, self.analyst, self.courier, self.transfers.traffic
        )
        handlers |= {Job[name]: each for given in queues.values() for name, each in given.items()}
        self._engine.enter_context(
            engine.running_jobs(self.database, self.files.process_name, handlers, queues)
        )

    def jobs(self, *queues, status=("ENQUEUED", "PENDING")):
        return self.database.jobs.list_workflows(status=list(status), queue_name=list(queues) or None)

    def wait_for_jobs(self, *queues):
        """Until only delayed ones are left."""
        deadline = time.monotonic() + 300
        while self.jobs(*queues):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def hurry(self, queue):
        """Its delayed jobs run now."""
        self.database.jobs.resume_workflows(
            [each.workflow_id for each in self.jobs(queue, status=["DELAYED"])]
        )
        DBOS.wake_queue(queue)
        self.wait_for_jobs(queue)

    def run_jobs(self, *queues):
        with self.running_jobs(*queues):
            self.wait_for_jobs(*queues)

    def admit(self):
        self.run_jobs(Queue.ADMISSIONS)

    def analyse(self):
        self.run_jobs(Queue.ADMISSIONS, Queue.ANALYSES)

    def close_visits(self):
        """As if their quiet periods had passed. Gives the count of results that are due then."""
        with self.running_jobs(Queue.TIMERS):
            self.wait_for_jobs(Queue.TIMERS)
            self.hurry(Queue.TIMERS)
        return len(self.rows(Result, Result.state == ResultState.DUE))

    def deliver(self, only=None):
        config = self.config
        if only:
            chosen = tuple(each for each in config.destinations if each.name == only)
            self.restart(config.model_copy(update={"destinations": chosen}))
        self.run_jobs(Queue.DESTINATIONS)
        if only:
            self.restart(config)

    def finish(self):
        self.analyse()
        if self.close_visits():
            self.analyse()
        self.deliver()
        return self.overview()

    def retry(self):
        with self.database.writing() as session:
            retry_deliveries(session, None)
        return self.finish()

    def overview(self):
        with self.database.reading() as session:
            return read_overview(session, self.config)

    def in_pacs(self, modality=None):
        return in_folder(self.folder / "pacs", modality)


def in_folder(folder, modality=None):
    instances = [dcmread(path) for path in sorted(folder.iterdir())]
    return [each for each in instances if modality in (None, each.Modality)]


@contextmanager
def small_peers(folder):
    """Gives the EHR, which knows the simulated patient, and a site file that names both peers."""
    with running_peers(folder) as (ehr, pacs_port, ehr_port):
        yield ehr, write_site_file(folder, pacs_port, ehr_port)


@contextmanager
def open_clinic(folder):
    with small_peers(folder) as (ehr, site_file):
        clinic = Clinic(folder, ehr, load_config(site_file))
        yield clinic
        clinic.database.close()
