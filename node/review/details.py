"""All that a result's page and a visit's page show."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.writing.outputs import Signature, describe
from node.config.site_file import Config
from node.results.file_names import PREVIEW
from node.results.record import Corrections, ScanRecord
from node.review.cases import read_case
from node.review.values import Value, values_digest, values_of
from node.review.worklist import Person, Row, person_of, row_of
from node.store.errors import NotFoundError
from node.store.outbox import is_released
from node.store.revisions import latest_visit
from node.store.tables import Delivery, DeliveryState, Result, ResultKind, ResultState, Visit
from pipelines.teeth import Surface, Tooth


@dataclass(frozen=True)
class Analysis:
    pipeline: str
    algorithm: str
    acquired: str | None
    animal: bool
    tooth: Tooth | None
    teeth: list[Tooth]  # every one that a value is of
    surface: Surface | None
    values: list[Value]
    values_digest: str
    automatic: Value  # the headline, before any correction
    corrections: Corrections
    caveats: tuple[str, ...]
    signatures: tuple[Signature, ...]
    withdrawal: str | None
    has_preview: bool


@dataclass(frozen=True)
class ScanDetails:
    row: Row
    revision: int
    input_id: int | None
    has_images: bool
    is_refiled: bool
    may_be_graded: bool  # by hand
    analysis: Analysis | None  # None if it was skipped, is unreadable, or is not yet analysed


@dataclass(frozen=True)
class Step:
    revision: int
    at: float
    author: str | None
    deliveries: dict[str, str]  # by destination, in plain words


@dataclass(frozen=True)
class VisitDetails:
    patient: Person
    scans: list[ScanDetails]
    means: list[str]
    has_report: bool  # that is up to date
    takes_only_signed: bool  # as a report does once it has been signed


def read_scan(session: Session, result: Result, config: Config) -> ScanDetails:
    case = read_case(session, result, config)
    analysis = _analysis(case.latest.record, case.latest.folder) if case.latest else None
    first = result.inputs[0].id if result.inputs else None
    return ScanDetails(
        row_of(result), case.revision, first, bool(case.paths), case.is_refiled, case.may_be_graded, analysis
    )


def read_history(session: Session, result: Result, config: Config) -> list[Step]:
    """Newest first."""
    return [
        Step(each.number, each.created_at, each.author, _deliveries(session, each.id, config))
        for each in reversed(result.revisions)
    ]


def find_visit(session: Session, visit_id: int) -> Visit:
    if visit := session.get(Visit, visit_id):
        return visit
    raise NotFoundError("There is no such visit.")


def current_report(session: Session, visit_id: int) -> Result | None:
    """None while it is being made again, since it would show values that no longer stand."""
    own = (Result.visit_id == visit_id, Result.kind == ResultKind.VISIT)
    return session.scalar(
        select(Result).where(*own, Result.state == ResultState.DONE, Result.reason.is_(None))
    )


def read_visit(session: Session, visit_id: int, config: Config) -> VisitDetails:
    patient = person_of(find_visit(session, visit_id))
    scans = (
        select(Result).where(Result.visit_id == visit_id, Result.kind == ResultKind.SCAN).order_by(Result.id)
    )
    report = (result := current_report(session, visit_id)) and latest_visit(result, config.data_dir)
    return VisitDetails(
        patient,
        [read_scan(session, each, config) for each in session.scalars(scans)],
        report.record.described_means if report else [],
        has_report=report is not None,
        takes_only_signed=bool(report and report.record.revision.following().follows_signed),
    )


def _analysis(record: ScanRecord, folder: Path) -> Analysis:
    header = record.header
    return Analysis(
        record.pipeline,
        describe(record.algorithm),
        header.acquired,
        header.animal,
        header.tooth,
        sorted({tooth for each in record.measurements if (tooth := record.tooth_of(each))}),
        header.surface,
        values_of(record.measurements),
        values_digest(record.measurements),
        values_of(record.automatic)[0],
        record.corrections,
        record.caveats,
        record.revision.signatures,
        record.revision.withdrawal,
        (folder / PREVIEW).exists(),
    )


def _deliveries(session: Session, revision_id: int, config: Config) -> dict[str, str]:
    states = {}
    for destination in config.destinations:
        own = (Delivery.revision_id == revision_id, Delivery.destination == destination.name)
        for delivery, may_go in session.execute(select(Delivery, is_released(destination)).where(*own)):
            states[destination.name] = _in_words(delivery, may_go=may_go)
    return states


def _in_words(delivery: Delivery, *, may_go: bool) -> str:
    if delivery.state is DeliveryState.SENT:
        return "sent"
    if delivery.state is DeliveryState.CANCELLED:
        return "replaced before it went"
    if delivery.state in (DeliveryState.LEFT_OUT, DeliveryState.DISMISSED):
        return f"{delivery.state}: {delivery.reason}"
    if delivery.state is DeliveryState.HELD and not delivery.reason:
        return "held since the node was restored from a backup"
    if delivery.reason:
        return f"{'held' if delivery.state is DeliveryState.HELD else 'failing'}: {delivery.reason}"
    return "on its way" if may_go else "waits for sign-off"
