"""The jobs that admit and analyse. Each can run twice, or stop at any line, without harm."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from sqlalchemy import update
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.base.child_process import ChildProcess, StoppingError
from node.config.profiles import choose_profile
from node.results.inspection import inspect_instance, unreadable
from node.results.record import NoResult, Record, ScanRecord, Stored
from node.results.scan import process_scan, without_result
from node.results.visit import process_visit
from node.store import attempts, intake, restored
from node.store.attempts import SET_ASIDE, Attempts, Subject, Turn
from node.store.errors import StaleError
from node.store.revisions import committing_revision, latest_scan, latest_visit, scans_of_visit
from node.store.store import Store
from node.store.tables import Input, InputState, Result, ResultKind, ResultState, Review
from pipelines.findings import UNSURE_LIGHT, Status
from pipelines.images import Photo
from pipelines.registry import pipeline_for

_log = logging.getLogger(__name__)


class Work:
    def __init__(self, store: Store, reader: ChildProcess, analyst: ChildProcess) -> None:
        self._config, self._database, self._files = store.config, store.database, store.files
        self._reader, self._analyst, self._on_change = reader, analyst, store.changed.set
        self._store = store
        self._attempts = Attempts(store.database, store.files.process_name)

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
        except StoppingError:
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
        path = self._files.root / received.path
        try:
            if turn is Turn.GIVE_UP:
                raise InputError(SET_ASIDE)
            inspection = self._reader.run(inspect_instance, path, self._config.profiles, received.sender)
        except InputError as error:
            inspection = unreadable(path, error)

        with self._concluding(Input, input_id) as session:
            received = session.get(Input, received.id)
            if received is None or received.state is not InputState.RECEIVED:  # another worker was quicker
                return
            is_resend = intake.is_resend(session, received, inspection)
            is_needed = is_resend and intake.replace_missing_file(
                session, received, inspection, self._files.root
            )
            if is_resend:
                session.delete(received)
            else:
                intake.admit(session, received, inspection, self._config.destinations)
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
            make = (
                self._scan_maker(result, turn)
                if result.kind is ResultKind.SCAN
                else self._visit_maker(session, result, turn)
            )

        def check(result: Result) -> None:
            # Another worker was quicker, or a late image came and the visit's closing makes it due again.
            if result.state is not ResultState.DUE or result.changes != changes:
                raise StaleError
            result.state = ResultState.DONE

        with (
            suppress(StaleError),
            committing_revision(self._store, result_id, revisions + 1, make, check) as (
                session,
                result,
                made,
            ),
        ):
            attempts.forget(session, Result, result_id)
            if isinstance(made, Record):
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
            self._config.profiles, sender=first.sender, manufacturer=first.manufacturer, model=first.model
        )
        paths = [self._files.root / each.path for each in result.inputs]
        previous = latest_scan(result, self._files.root)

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
        numbers = restored.issued_numbers(session, result.visit_id, self._files.root)
        scans = [
            _numbered(scan, numbers[scan.folder])
            for scan in scans_of_visit(session, result.visit_id, self._files.root)
        ]
        previous = latest_visit(result, self._files.root)

        def make(folder: Path) -> Record | NoResult:
            try:
                if turn is Turn.GIVE_UP:
                    raise InputError(SET_ASIDE)
                return self._analyst.run(
                    process_visit, scans, self._config.mouth.named_teeth(), folder, previous
                )
            except InputError as error:
                return NoResult(Status.ERROR, str(error))

        return make


def _numbered(scan: Stored[ScanRecord], number: int) -> Stored[ScanRecord]:
    """A report repeats its scans' values. Under a restore's number they would replace an EHR's newer."""
    return replace(scan, record=replace(scan.record, revision=replace(scan.record.revision, number=number)))
