"""Carry a photo's corrections to the other photos of its series, as a threshold."""

from dataclasses import dataclass, replace

from sqlalchemy import select

from dicom_io.elements import text
from dicom_io.errors import InputError
from node.access.logins import Visitor
from node.results.record import Corrections, ScanRecord
from node.review import editors
from node.review.cases import Case, find_result, read_case
from node.review.desk import Desk, checked
from node.review.values import Value, values_of
from node.store.tables import Result, ResultState, Review
from pipelines.findings import Status

_MOST_SHIFT_RATIO = 2
_SLACK_POINTS = 1


@dataclass(frozen=True)
class Effect:
    result_id: int
    revision: int
    title: str
    before: Value
    overlay_before: str | None = None  # a data URL, where there is an `after` to compare it with
    after: editors.Preview | None = None
    left_because: str | None = None  # why it stays as it is
    unlike_because: str | None = None  # why `after` is offered, but not advised
    threshold_before: float | None = None  # of an earlier series' correction


@dataclass(frozen=True)
class SeriesPreview:
    threshold: float
    photos: list[Effect]


def preview_series(desk: Desk, case: Case, corrections: Corrections) -> SeriesPreview:
    threshold = desk.run(editors.series_threshold, case.original, checked(case, corrections))
    own_points = _shift_points(desk.preview(case, Corrections()), desk.preview(case, corrections))
    effects = [_effect(desk, other, threshold, case, own_points) for other in _others(desk, case)]
    return SeriesPreview(threshold, effects)


def apply_threshold(desk: Desk, who: Visitor, case: Case, threshold: float | None, seen: str | None) -> None:
    """The new revision is unsigned, so a signed result refuses it."""
    desk.save(who, case, _with_threshold(case, threshold), sign=False, seen=seen)


def _others(desk: Desk, case: Case) -> list[Case]:
    with desk.store.database.reading() as session:
        siblings = select(Result).where(
            Result.visit_id == find_result(session, case.result_id).visit_id,
            Result.id != case.result_id,
            Result.state == ResultState.DONE,
            Result.review.in_((Review.UNSIGNED, Review.SIGNED)),
        )
        cases = [
            read_case(session, each, desk.store.config)
            for each in session.scalars(siblings.order_by(Result.id))
        ]
    return [each for each in cases if _series(each.standing.record) == _series(case.standing.record)]


def _series(record: ScanRecord) -> tuple[object, ...]:
    return record.pipeline, record.profile, text(record.header.dataset(), "SeriesInstanceUID")


def _effect(desk: Desk, case: Case, threshold: float, corrected: Case, own_points: float) -> Effect:
    record = case.standing.record
    left = Effect(case.result_id, case.revision, record.title, values_of(record.measurements)[0])
    if record.revision.signatures:
        return replace(left, left_because="It is signed.")
    if record.status is not Status.MEASURED:
        return replace(left, left_because="It could not be measured.")
    steps = record.corrections.edits.get("steps", ())
    if record.corrections.is_by_hand or any(step["kind"] in ("flip", "brush") for step in steps):
        return replace(left, left_because="It has corrections of its own.")
    if (own_threshold := record.corrections.edits.get("divergence_threshold")) == threshold:
        return replace(left, left_because="It has this correction already.")
    try:
        before = desk.preview(case, record.corrections)
        after = desk.preview(case, _with_threshold(case, threshold))
    except InputError as error:
        return replace(left, left_because=str(error))
    if after.values_digest == before.values_digest:
        return replace(left, left_because="Its values would stay the same.")
    if reason := after.values[0].absent_reason:
        return replace(left, left_because=f"It would lose its value. {reason}")
    unlike = desk.run(editors.unlikeness, corrected.original, case.original)
    if _shift_points(before, after) > _MOST_SHIFT_RATIO * own_points + _SLACK_POINTS:
        unlike = "It would change far more than the photo that you corrected."
    return replace(
        left,
        overlay_before=before.overlay,
        after=after,
        unlike_because=unlike,
        threshold_before=own_threshold,
    )


def _shift_points(before: editors.Preview, after: editors.Preview) -> float:
    """Of the whole photo's BQI."""
    return float(abs(after.view["bqi"] - before.view["bqi"]))


def _with_threshold(case: Case, threshold: float | None) -> Corrections:
    own = case.standing.record.corrections
    return replace(own, edits=own.edits | {"divergence_threshold": threshold})
