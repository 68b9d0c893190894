"""The jobs that admit and analyse. Each can run twice, or stop at any line, without harm."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import update
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.profiles import choose_profile
from node.records import intake
from node.records.revisions import add_revision, latest_scan, latest_visit, scans_of_visit
from node.records.tables import Input, InputState, Result, ResultKind, ResultState
from node.results.inspection import inspect_instance, unreadable
from node.results.record import NoResult, Record
from node.results.scan import process_scan, without_result
from node.results.visit import process_visit
from node.service.parts import Parts
from node.worker import Worker, WorkerStoppedError
from pipelines.findings import Status

_log = logging.getLogger(__name__)


class Work:
    def __init__(self, parts: Parts, reader: Worker, analyst: Worker) -> None:
        self._site, self._database, self._storage = parts.site, parts.database, parts.storage
        self._reader, self._analyst, self._on_change = reader, analyst, parts.changed.set

    def admit(self, key: str) -> None:
        with self._showing_faults(Input, key):
            self._admit(key)

    def analyse(self, key: str) -> None:
        with self._showing_faults(Result, key):
            self._analyse(key)

    @contextmanager
    def _showing_faults(self, table: type[Input | Result], key: str) -> Iterator[None]:
        """A fault of the machine's or the node's leaves the row due, and `gumline status` says why."""
        try:
            yield
        except WorkerStoppedError:
            raise
        except Exception as error:
            reason = f"The node failed on it, and keeps trying ({error!r})."
            with self._database.writing() as session:
                session.execute(update(table).where(table.id == int(key)).values(reason=reason))
            raise

    def _admit(self, key: str) -> None:
        with self._database.reading() as session:
            received = session.get(Input, int(key))
        if received is None or received.state is not InputState.RECEIVED:
            return
        path = self._storage.root / received.path
        try:
            inspection = self._reader.run(inspect_instance, path, self._site.profiles, received.sender)
        except InputError as error:
            inspection = unreadable(path, error)

        with self._database.writing() as session:
            received = session.get(Input, received.id)
            if received is None or received.state is not InputState.RECEIVED:  # another worker was quicker
                return
            if is_resend := intake.is_resend(session, received, inspection):
                session.delete(received)
            else:
                intake.admit(session, received, inspection, self._site.destinations)
        if is_resend:
            path.unlink()
            _log.info("Input %d is a resend, and changes nothing", received.id)
        elif received.reason:
            _log.warning("Input %d is held. %s", received.id, received.reason)
        elif isinstance(inspection.route, NoResult):
            _log.info("Result %d: %s", received.result_id, inspection.route.status)
        self._on_change()

    def _analyse(self, key: str) -> None:
        with self._database.reading() as session:
            result = session.get(Result, int(key))
            if result is None or result.state is not ResultState.DUE:
                return
            changes, number = result.changes, len(result.revisions) + 1
            folder = self._storage.new_revision_folder(result.id, number)
            make = (
                self._scan_maker(result)
                if result.kind is ResultKind.SCAN
                else self._visit_maker(session, result)
            )
        try:
            made = make(self._storage.root / folder)
        except BaseException:
            self._storage.discard_folder(folder)
            raise
        if isinstance(made, Record):
            self._storage.sync_folder(folder)

        with self._database.writing() as session:
            result = session.get(Result, result.id)
            # Another worker was quicker, or a late image came and the visit's closing makes it due again.
            if result is None or result.state is not ResultState.DUE or result.changes != changes:
                self._storage.discard_folder(folder)
                return
            result.state = ResultState.DONE
            if isinstance(made, Record):
                add_revision(session, result, made, folder, self._site.destinations)
            else:
                result.status, result.reason = made.status, made.reason
        _log.info("Result %d: %s", result.id, result.status or "the visit's report")
        self._on_change()

    def _scan_maker(self, result: Result) -> Callable[[Path], Record | NoResult]:
        first = result.inputs[0]
        profile = choose_profile(
            self._site.profiles, sender=first.sender, manufacturer=first.manufacturer, model=first.model
        )
        paths = [self._storage.root / each.path for each in result.inputs]
        previous = latest_scan(result, self._storage.root)

        def make(folder: Path) -> Record | NoResult:
            try:
                return self._analyst.run(process_scan, paths, profile, folder, previous).result
            except InputError as error:
                return self._analyst.run(
                    without_result, NoResult(Status.ERROR, str(error)), folder, previous
                ).result

        return make

    def _visit_maker(self, session: Session, result: Result) -> Callable[[Path], Record | NoResult]:
        scans = scans_of_visit(session, result.visit_id, self._storage.root)
        previous = latest_visit(result, self._storage.root)

        def make(folder: Path) -> Record | NoResult:
            try:
                return self._analyst.run(
                    process_visit, scans, self._site.mouth.named_teeth(), folder, previous
                )
            except InputError as error:
                return NoResult(Status.ERROR, str(error))

        return make
