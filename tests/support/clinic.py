"""A node's parts in the test's own process, stepped by hand, with a PACS and an EHR on real sockets."""

import time
from contextlib import contextmanager

from pydicom import dcmread
from sqlalchemy import select

from node.config.site_file import load_config
from node.delivery.courier import Courier
from node.demo.tour import running_peers, write_site_file
from node.jobs.work import Work
from node.store.arrivals import record_arrival
from node.store.database import Database
from node.store.files import Files
from node.store.migrations import migrate
from node.store.overview import read_overview
from node.store.store import Store
from node.store.tables import Input, InputState, Result, ResultState
from node.store.visits import Traffic, closing_results
from tests.support.datasets import save


class InlineProcess:
    def run(self, function, *arguments):
        return function(*arguments)

    def stop(self):
        pass


class Clinic:
    def __init__(self, folder, ehr, config):
        self.folder, self.ehr = folder, ehr
        config.data_dir.mkdir()
        self.files, self.database = Files(config.data_dir, "test"), Database(config)
        self.files.clear_incoming(list)
        migrate(self.database)
        self.restart(config)

    def restart(self, config):
        self.config, self.store = config, Store(config, self.database, self.files)
        self.work = Work(self.store, InlineProcess(), InlineProcess())
        self.courier = Courier(config, self.database, InlineProcess())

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

    def admit(self):
        for received in self.rows(Input, Input.state == InputState.RECEIVED):
            self.work.admit(str(received.id))

    def analyse(self):
        self.admit()
        for result in self.rows(Result, Result.state == ResultState.DUE):
            self.work.analyse(str(result.id))

    def close_visits(self, traffic=None):
        with self.database.writing() as session:
            closing = closing_results(
                session, traffic or Traffic(time.time() + 3600, ()), self.config.quiet_seconds
            )
            for result in closing:
                result.state = ResultState.DUE
        return len(closing)

    def deliver(self):
        for destination in self.config.destinations:
            self.courier.deliver(destination.name)

    def finish(self):
        self.analyse()
        while self.close_visits():
            self.analyse()
        self.deliver()
        return self.overview()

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
        clinic.database.engine.dispose()
