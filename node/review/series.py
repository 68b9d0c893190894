"""Carry a photo's corrections to the other photos of its series, as a threshold."""

from dataclasses import dataclass, replace

from sqlalchemy import select

from dicom_io.elements import text
from dicom_io.errors import InputError
from node.results.record import Corrections, ScanRecord
from node.review import editors
from node.review.cases import Case, find_result, read_case
from node.review.child import ReviewChild
from node.review.values import Value, values_of
from node.store.store import Store
from node.store.tables import Result, ResultState, Review
from pipelines.findings import Status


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


def preview_series(store: Store, child: ReviewChild, case: Case, corrections: Corrections) -> SeriesPreview:
    corrections = case.checked(corrections)
    threshold = child.run(editors.series_threshold, case.editable, corrections)
    effects = [_effect(child, other, threshold, case, corrections) for other in _others(store, case)]
    return SeriesPreview(threshold, effects)


def with_threshold(case: Case, threshold: float | None) -> Corrections:
    own, field = case.standing.record.corrections, case.pipeline.threshold_field
    if field is None:
        raise InputError("This kind of result takes no threshold.")
    return case.checked(replace(own, edits=own.edits | {field: threshold}))


def _others(store: Store, case: Case) -> list[Case]:
    with store.database.reading() as session:
        siblings = select(Result).where(
            Result.visit_id == find_result(session, case.result_id).visit_id,
            Result.id != case.result_id,
            Result.state == ResultState.DONE,
            Result.review.in_((Review.UNSIGNED, Review.SIGNED)),
        )
        cases = [
            read_case(session, each, store.config) for each in session.scalars(siblings.order_by(Result.id))
        ]
    return [each for each in cases if _series(each.standing.record) == _series(case.standing.record)]


def _series(record: ScanRecord) -> tuple[object, ...]:
    return record.pipeline, record.profile, text(record.header.dataset(), "SeriesInstanceUID")


def _effect(
    child: ReviewChild, case: Case, threshold: float, corrected: Case, corrections: Corrections
) -> Effect:
    record = case.standing.record
    left = Effect(case.result_id, case.revision, record.title, values_of(record.measurements)[0])
    if record.revision.signatures:
        return replace(left, left_because="It is signed.")
    if record.status is not Status.MEASURED:
        return replace(left, left_because="It could not be measured.")
    if record.corrections.is_by_hand or case.pipeline.relabels(record.corrections.edits):
        return replace(left, left_because="It has corrections of its own.")
    if (own_threshold := case.pipeline.threshold_in(record.corrections.edits)) == threshold:
        return replace(left, left_because="It has this correction already.")
    try:
        changed = with_threshold(case, threshold)
        before, after = (
            child.run(editors.preview, case.editable, each) for each in (record.corrections, changed)
        )
    except InputError as error:
        return replace(left, left_because=str(error))
    if after.values_digest == before.values_digest:
        return replace(left, left_because="Its values would stay the same.")
    if reason := after.values[0].absent_reason:
        return replace(left, left_because=f"It would lose its value. {reason}")
    unlike = child.run(editors.unlikeness, corrected.editable, corrections, case.editable, changed)
    return replace(
        left,
        overlay_before=before.overlay,
        after=after,
        unlike_because=unlike,
        threshold_before=own_threshold,
    )
