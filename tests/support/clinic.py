"""A node's parts in the test's own process, stepped by hand, with a PACS and an EHR on real sockets."""

import time
from contextlib import contextmanager

from pydicom import dcmread
from sqlalchemy import select

from node.delivery.courier import Courier
from node.demo.tour import running_peers, write_site_file
from node.records.arrivals import record_arrival
from node.records.database import Database
from node.records.migrations import migrate
from node.records.overview import read_overview
from node.records.tables import Input, InputState, Result, ResultState
from node.records.visits import Traffic, closing_results
from node.service.parts import Parts
from node.service.storage import Storage
from node.service.work import Work
from node.settings import load_site
from tests.support.datasets import save


class InlineWorker:
    def run(self, function, *arguments):
        return function(*arguments)

    def stop(self):
        pass


class Clinic:
    def __init__(self, folder, ehr, site):
        self.folder, self.ehr = folder, ehr
        site.data_dir.mkdir()
        self.storage, self.database = Storage(site.data_dir, "test"), Database(site)
        self.storage.clear_incoming(list)
        migrate(self.database)
        self.restart(site)

    def restart(self, site):
        self.site, self.parts = site, Parts(site, self.database, self.storage)
        self.work = Work(self.parts, InlineWorker(), InlineWorker())
        self.courier = Courier(site, self.database, InlineWorker())

    def change_destination(self, name, **settings):
        changed = [
            each.model_copy(update=settings) if each.name == name else each for each in self.site.destinations
        ]
        self.restart(self.site.model_copy(update={"destinations": tuple(changed)}))

    def receive(self, *datasets, sender="SCANNER"):
        for dataset in datasets:
            self.receive_file(save(dataset, self.storage.incoming / "new"), dataset.SOPInstanceUID, sender)

    def receive_file(self, path, sop_uid, sender="SCANNER"):
        kept = self.storage.keep_original(path)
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
                session, traffic or Traffic(time.time() + 3600, ()), self.site.quiet_seconds
            )
            for result in closing:
                result.state = ResultState.DUE
        return len(closing)

    def deliver(self):
        for destination in self.site.destinations:
            self.courier.deliver(destination.name)

    def finish(self):
        self.analyse()
        while self.close_visits():
            self.analyse()
        self.deliver()
        return self.overview()

    def overview(self):
        with self.database.reading() as session:
            return read_overview(session, self.site)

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
        clinic = Clinic(folder, ehr, load_site(site_file))
        yield clinic
        clinic.database.engine.dispose()
