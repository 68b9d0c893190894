"""The jobs that admit and analyse. Each can run twice, or stop at any line, without harm."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import update
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.profiles import choose_profile
from node.records import attempts, intake, restored
from node.records.attempts import SET_ASIDE, Attempts, Subject, Turn
from node.records.revisions import add_revision, latest_scan, latest_visit, scans_of_visit
from node.records.tables import Input, InputState, Result, ResultKind, ResultState, Review
from node.results.inspection import inspect_instance, unreadable
from node.results.record import NoResult, Record, ScanRecord, Stored
from node.results.scan import process_scan, without_result
from node.results.visit import process_visit
from node.service.parts import Parts
from node.worker import Worker, WorkerStoppedError
from pipelines.findings import UNSURE_LIGHT, Status
from pipelines.images import Photo
from pipelines.registry import pipeline_for

_log = logging.getLogger(__name__)


class Work:
    def __init__(self, parts: Parts, reader: Worker, analyst: Worker) -> None:
        self._site, self._database, self._storage = parts.site, parts.database, parts.storage
        self._reader, self._analyst, self._on_change = reader, analyst, parts.changed.set
        self._attempts = Attempts(parts.database, parts.storage.process_name)

    def admit(self, key: str) -> None:
        self._try(Input, int(key), self._admit)

    def analyse(self, key: str) -> None:
        self._try(Result, int(key), self._analyse)

    def _try(self, table: Subject, row_id: int, job: Callable[[int, Turn], None]) -> None:
        with self._showing_faults(table, row_id), self._attempts.attempt(table, row_id) as turn:
            if turn is not Turn.WAIT:
                job(row_id, turn)

    @contextmanager
    def _concluding(self, table: Subject, row_id: int) -> Iterator[Session]:
        with self._database.writing() as session:
            attempts.forget(session, table, row_id)
            yield session

    @contextmanager
    def _showing_faults(self, table: Subject, row_id: int) -> Iterator[None]:
        """A fault of the machine's or the node's leaves the row due, and `gumline status` says why."""
        try:
            yield
        except WorkerStoppedError:
            raise
        except Exception as error:
            reason = f"The node failed on it, and keeps trying ({error!r})."
            with self._database.writing() as session:
                session.execute(update(table).where(table.id == row_id).values(reason=reason))
            raise

    def _admit(self, input_id: int, turn: Turn) -> None:
        with self._database.reading() as session:
            received = session.get(Input, input_id)
        if received is None or received.state is not InputState.RECEIVED:
            with self._concluding(Input, input_id):
                return
        path = self._storage.root / received.path
        try:
            if turn is Turn.GIVE_UP:
                raise InputError(SET_ASIDE)
            inspection = self._reader.run(inspect_instance, path, self._site.profiles, received.sender)
        except InputError as error:
            inspection = unreadable(path, error)

        with self._concluding(Input, input_id) as session:
            received = session.get(Input, received.id)
            if received is None or received.state is not InputState.RECEIVED:  # another worker was quicker
                return
            is_resend = intake.is_resend(session, received, inspection)
            is_needed = is_resend and intake.replace_missing_file(
                session, received, inspection, self._storage.root
            )
            if is_resend:
                session.delete(received)
            else:
                intake.admit(session, received, inspection, self._site.destinations)
        if is_needed:
            _log.warning("Input %d is a resend, and takes the place of a missing file", received.id)
        elif is_resend:
            path.unlink()
            _log.info("Input %d is a resend, and changes nothing", received.id)
        elif received.reason:
            _log.warning("Input %d is held: see `gumline status`", received.id)
        elif isinstance(inspection.route, NoResult):
            _log.info("Result %d: %s", received.result_id, inspection.route.status)
        self._on_change()

    def _analyse(self, result_id: int, turn: Turn) -> None:
        with self._database.reading() as session:
            result = session.get(Result, result_id)
            if result is None or result.state is not ResultState.DUE:
                with self._concluding(Result, result_id):
                    return
            changes, revisions = result.changes, len(result.revisions)
            folder = self._storage.new_revision_folder(result.id, revisions + 1)
            make = (
                self._scan_maker(result, turn)
                if result.kind is ResultKind.SCAN
                else self._visit_maker(session, result, turn)
            )
        try:
            made = make(self._storage.root / folder)
        except BaseException:
            self._storage.discard_folder(folder)
            raise
        if isinstance(made, Record):
            self._storage.sync_folder(folder)

        with self._concluding(Result, result_id) as session:
            result = session.get(Result, result_id)
            # Another worker was quicker, or a late image came and the visit's closing makes it due again.
            if result is None or result.state is not ResultState.DUE or result.changes != changes:
                self._storage.discard_folder(folder)
                return
            result.state = ResultState.DONE
            if isinstance(made, Record):
                add_revision(session, result, made, folder, self._site.destinations)
                restored.guard_automatic_revision(session, result)
            else:
                result.status, result.reason = made.status, made.reason
                if made.reason == UNSURE_LIGHT:
                    result.review, result.title = Review.UNSURE, pipeline_for(Photo).title
        _log.info("Result %d: %s", result.id, result.status or "the visit's report")
        self._on_change()

    def _scan_maker(self, result: Result, turn: Turn) -> Callable[[Path], Record | NoResult]:
        first = result.inputs[0]
        profile = choose_profile(
            self._site.profiles, sender=first.sender, manufacturer=first.manufacturer, model=first.model
        )
        paths = [self._storage.root / each.path for each in result.inputs]
        previous = latest_scan(result, self._storage.root)

        def make(folder: Path) -> Record | NoResult:
            try:
                if turn is Turn.GIVE_UP:
                    raise InputError(SET_ASIDE)
                return self._analyst.run(process_scan, paths, profile, folder, previous).result
            except InputError as error:
                return self._analyst.run(
                    without_result, NoResult(Status.ERROR, str(error)), folder, previous
                ).result

        return make

    def _visit_maker(
        self, session: Session, result: Result, turn: Turn
    ) -> Callable[[Path], Record | NoResult]:
        numbers = restored.issued_numbers(session, result.visit_id, self._storage.root)
        scans = [
            _numbered(scan, numbers[scan.folder])
            for scan in scans_of_visit(session, result.visit_id, self._storage.root)
        ]
        previous = latest_visit(result, self._storage.root)

        def make(folder: Path) -> Record | NoResult:
            try:
                if turn is Turn.GIVE_UP:
                    raise InputError(SET_ASIDE)
                return self._analyst.run(
                    process_visit, scans, self._site.mouth.named_teeth(), folder, previous
                )
            except InputError as error:
                return NoResult(Status.ERROR, str(error))

        return make


def _numbered(scan: Stored[ScanRecord], number: int) -> Stored[ScanRecord]:
    """A report repeats its scans' values. Under a restore's number they would replace an EHR's newer."""
    return replace(scan, record=replace(scan.record, revision=replace(scan.record.revision, number=number)))
