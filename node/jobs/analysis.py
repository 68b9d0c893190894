"""The jobs that make a result's automatic revisions: of a scan, or of a visit's report."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.base.child_process import ChildProcess
from node.results.record import NoResult, Record, ScanRecord, Stored
from node.results.revising import reissue_scan
from node.results.scan import process_scan, without_result
from node.results.visit import process_visit
from node.store import restored, visits
from node.store.duplicates import settle_series, sharing_pixels
from node.store.errors import StaleError
from node.store.patients import mended_identity
from node.store.revisions import committing_revision, latest_scan, latest_visit, needs_reissue, scans_of_visit
from node.store.store import Store
from node.store.tables import MENDER, Result, ResultKind, ResultState, Review
from pipelines.findings import UNSURE_LIGHT, Status

Make = Callable[[Path], Record | NoResult]  # writes a revision's files to a folder

_log = logging.getLogger(__name__)


def analyse(
    store: Store, analyst: ChildProcess, result_id: int, set_aside_because: str | None = None
) -> None:
    with store.database.reading() as session:
        result = session.get(Result, result_id)
        if result is None or result.state is not ResultState.DUE:
            return
        changes, number = result.changes, len(result.revisions) + 1
        originals = [each.path for each in result.inputs]
        is_new_series = not result.revisions and any(each.sop_uid != result.key for each in result.inputs)
        may_be_a_copy = is_new_series and bool(sharing_pixels(session, result))
        if result.kind is ResultKind.SCAN:
            previous, make = latest_scan(result, store.files.root), _scan_maker(store, analyst, result)
        else:
            previous, make = None, _report_maker(store, analyst, session, result)

    def make_or_explain(folder: Path) -> Record | NoResult:
        try:
            if set_aside_because:
                raise InputError(set_aside_because)
            return make(folder)
        except InputError as error:
            return analyst.run(without_result, NoResult(Status.ERROR, str(error)), folder, previous).result

    def check(result: Result) -> None:
        # Another worker was quicker, or a late image came and the visit's closing makes it due again.
        if result.state is not ResultState.DUE or result.changes != changes:
            raise StaleError

    with suppress(StaleError):
        if may_be_a_copy:
            _stop_if_charted(store, result_id, check)
        with committing_revision(store, result_id, number, make_or_explain, check) as (session, result, made):
            result.state = ResultState.DONE
            if isinstance(made, Record):
                restored.guard_automatic_revision(session, result)
            else:
                result.status, result.reason = made.status, made.reason
                if made.reason == UNSURE_LIGHT:
                    result.review, result.title = Review.UNSURE, made.title
            visits.advance(session, result.visit)
        _log.info("Result %d: %s", result_id, result.status or "the visit's report")
    for original in originals:
        store.files.discard_decoded(original)


def _stop_if_charted(store: Store, result_id: int, check: Callable[[Result], None]) -> None:
    with store.database.writing() as session:
        if result := session.get(Result, result_id):
            check(result)
            if not settle_series(session, result, store.config.profiles):
                return
    raise StaleError


def reissue(
    store: Store, analyst: ChildProcess, result_id: int, set_aside_because: str | None = None
) -> None:
    """If the result changes meanwhile, that revision asks for this again."""
    with store.database.reading() as session:
        result = session.get(Result, result_id)
        previous = (
            latest_scan(result, store.files.root) if result and result.state is ResultState.DONE else None
        )
        if not (result and previous and needs_reissue(result, previous.record)):
            return
        mended, number = mended_identity(result.inputs[0]), previous.record.revision.number

    def make(folder: Path) -> ScanRecord:
        assert mended
        if set_aside_because:
            raise InputError(set_aside_because)
        return analyst.run(reissue_scan, mended, previous, folder)

    def check(result: Result) -> None:
        if result.state is not ResultState.DONE or result.revisions[-1].number != number:
            raise StaleError

    try:
        with committing_revision(store, result_id, number + 1, make, check, MENDER) as (session, result, _):
            restored.guard_automatic_revision(session, result)
    except StaleError:
        pass
    except (InputError, FileNotFoundError) as error:
        with store.database.writing() as session:
            warning = f"Its objects still have the old details: reject it and analyse it again. {error}"
            session.get_one(Result, result_id).warning = warning


def _scan_maker(store: Store, analyst: ChildProcess, result: Result) -> Make:
    profile, mended = result.inputs[0].profile_among(store.config.profiles), mended_identity(result.inputs[0])
    paths = [store.files.root / each.path for each in result.inputs]
    decoded = [store.files.decoded(each.path) for each in result.inputs]
    previous = latest_scan(result, store.files.root)
    return lambda folder: analyst.run(process_scan, paths, profile, folder, previous, decoded, mended).result


def _report_maker(store: Store, analyst: ChildProcess, session: Session, result: Result) -> Make:
    root, teeth = store.files.root, store.config.mouth.named_teeth()
    numbers = restored.issued_numbers(session, result.visit_id, root)
    scans = [_numbered(scan, numbers[scan.folder]) for scan in scans_of_visit(session, result.visit_id, root)]
    previous = latest_visit(result, root)
    return lambda folder: analyst.run(process_visit, scans, teeth, folder, previous)


def _numbered(scan: Stored[ScanRecord], number: int) -> Stored[ScanRecord]:
    """A report repeats its scans' values. Under a restore's number they would replace an EHR's newer."""
    return replace(scan, record=replace(scan.record, revision=replace(scan.record.revision, number=number)))
