"""All that stands of a patient's results, site by site."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.header import Patient
from dicom_io.identity import Identity
from dicom_io.writing.summary import format_value
from node.config.profiles import Profile
from node.results.file_names import PREVIEW
from node.results.record import ScanRecord, Stored
from node.review.details import find_visit
from node.review.worklist import Person, person_of
from node.store.patients import ids_of, patient_of, visits_of
from node.store.revisions import latest_scan
from node.store.tables import WITHDRAWN, Result, ResultKind, ResultState, Review, Visit
from node.trends.changes import Point, Significance, compared, in_order
from node.trends.methods import method_of
from pipelines.findings import Measure
from pipelines.registry import PIPELINES
from pipelines.sites import SiteValue
from pipelines.teeth import Surface, Tooth


@dataclass(frozen=True)
class Series:
    """One quantity at one site, by one measure."""

    quantity: str
    is_main: bool
    measure: Measure
    title: str
    points: list[Point]
    has_changed: bool  # at its latest value


@dataclass(frozen=True)
class ToothSite:
    tooth: Tooth
    surface: Surface | None
    series: list[Series]


@dataclass(frozen=True)
class History:
    patient: Person
    is_animal: bool
    visits: list[Person]  # oldest first
    warnings: list[str]
    sites: list[ToothSite]
    unplaced: list[Point]  # the headlines of results that name no tooth
    analysing: int  # results, which are left out meanwhile
    other_ids: list[Patient]  # that have been merged with this one


def read_history(session: Session, visit_id: int, profiles: Sequence[Profile], data_dir: Path) -> History:
    visit = find_visit(session, visit_id)
    results = _results_of_patient(session, visit)
    scans = [
        (result, scan)
        for result in results
        if result.state is ResultState.DONE and (scan := latest_scan(result, data_dir))
    ]
    placed: dict[tuple[Tooth, Surface | None], list[tuple[SiteValue, Point]]] = defaultdict(list)
    unplaced = []
    for result, scan in scans:
        values = scan.record.site_values
        for value in values:
            point = _point(result, scan, value, profiles)
            if value.tooth:
                placed[value.tooth, value.surface].append((value, point))
            elif value is values[0]:
                unplaced.append(point)
    visits = sorted({result.visit for result, _ in scans}, key=lambda each: (each.taken_on, each.id))
    sites = [ToothSite(*site, list(_series(values))) for site, values in placed.items()]
    return History(
        person_of(visit),
        any(scan.record.header.animal for _, scan in scans),
        [person_of(each) for each in visits],
        list(_warnings([*visits, visit])),
        sorted(sites, key=lambda each: (each.tooth, each.surface or "")),
        in_order(unplaced),
        sum(each.state is not ResultState.DONE for each in results),
        [each for each in ids_of(session, patient_of(visit)) if each != patient_of(visit)],
    )


def _results_of_patient(session: Session, visit: Visit) -> Sequence[Result]:
    return session.scalars(
        select(Result)
        .join(Visit)
        .where(
            visits_of(session, patient_of(visit), visit.study_uid),
            Result.kind == ResultKind.SCAN,
            Result.status.is_distinct_from(WITHDRAWN),
            Result.review.is_distinct_from(Review.REJECTED),
        )
    ).all()


def _point(result: Result, scan: Stored[ScanRecord], value: SiteValue, profiles: Sequence[Profile]) -> Point:
    record, source = scan.record, result.inputs[0]
    today = source.profile_among(profiles)
    return Point(
        result.id,
        result.visit_id,
        record.header.acquired,
        value.measurement.value,
        value.measurement.uncertainty,
        format_value(value.measurement),
        value.measurement.absent_reason,
        is_signed=bool(record.revision.signatures),
        is_corrected=bool(record.corrections.edits),
        is_by_hand=record.corrections.is_by_hand,
        is_off_centre=value.is_off_centre,
        has_preview=(scan.folder / PREVIEW).exists(),
        method=method_of(record, source),
        repeatability=getattr(today.repeatability, value.quantity.key),
    )


def _series(values: Sequence[tuple[SiteValue, Point]]) -> Iterator[Series]:
    for quantity in (each for pipeline in PIPELINES.values() for each in pipeline.quantities):
        by_measure: dict[Measure, list[Point]] = defaultdict(list)
        for value, point in values:
            if value.quantity is quantity:
                by_measure[value.measurement.measure].append(point)
        for measure in sorted(by_measure, key=lambda each: each.key):
            points = compared(by_measure[measure])
            measured = [each for each in points if each.value is not None]
            # A refusal is listed once, under its headline, unless it leaves a gap in another series.
            if measured or quantity.is_main:
                title = " · ".join(filter(None, (measure.name, quantity.subject)))
                has_changed = bool(measured) and _has_changed(measured[-1])
                yield Series(quantity.key, quantity.is_main, measure, title, points, has_changed)


def _has_changed(point: Point) -> bool:
    return any(
        each and each.verdict is Significance.CHANGE for each in (point.since_previous, point.since_first)
    )


def _warnings(visits: Sequence[Visit]) -> Iterator[str]:
    """Older versions let a second person's visit in under one id."""
    identities = list(
        dict.fromkeys(Identity(each.patient_name.replace(" · ", "="), each.birth_date) for each in visits)
    )
    conflicts = {fact for one, other in combinations(identities, 2) for fact in one.conflicts(other)}
    for fact, stated in (
        ("name", [each.patient_name for each in visits]),
        ("birth date", [each.birth_date for each in visits]),
    ):
        if fact in conflicts:
            listed = "; ".join(dict.fromkeys(filter(None, stated)))
            yield (
                f"The visits under this id give different {fact}s: {listed}. "
                "Check that they are of one patient before you compare them."
            )
