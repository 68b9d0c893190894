"""Whether two values of a site differ by more than repeat scans of it would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum

from node.trends.methods import Method


class Significance(StrEnum):
    CHANGE = "change"
    WITHIN_REPEATABILITY = "within_repeatability"
    WITHIN_UNCERTAINTY = "within_uncertainty"  # a faint landmark repeats worse than the pooled figure says
    UNKNOWN = "unknown"  # the profile has no repeatability
    OFF_CENTRE = "off_centre"  # the repeatability holds only for the tooth at a photo's middle
    OTHER_METHOD = "other_method"


@dataclass(frozen=True)
class Comparison:
    with_result_id: int
    since: str
    difference: float | None  # None between methods, where it would mislead
    verdict: Significance
    is_signed: bool  # both values are


@dataclass(frozen=True)
class Point:
    result_id: int
    visit_id: int
    acquired: str | None  # ISO 8601: a date, or a time with its offset
    value: float | None
    uncertainty: float | None
    text: str
    absent_reason: str | None
    is_signed: bool
    is_corrected: bool
    is_by_hand: bool
    is_off_centre: bool
    has_preview: bool
    method: Method
    repeatability: float | None
    since_previous: Comparison | None = None
    since_first: Comparison | None = None  # of its own method; small steps can add up to a change


def moment(acquired: str) -> datetime:
    given = datetime.fromisoformat(acquired)
    return given if given.tzinfo else given.replace(hour=12, tzinfo=UTC)


def in_order(points: Sequence[Point]) -> list[Point]:
    """Oldest first, and the undated before all."""
    never = datetime.min.replace(tzinfo=UTC)
    return sorted(
        points, key=lambda each: (moment(each.acquired) if each.acquired else never, each.result_id)
    )


def compared(points: Sequence[Point]) -> list[Point]:
    """In order, each with how it stands to the values of earlier visits."""
    ordered = in_order(points)
    return [_with_comparisons(each, ordered) for each in ordered]


def _with_comparisons(point: Point, ordered: Sequence[Point]) -> Point:
    earlier = [each for each in ordered if each.value is not None and _is_of_earlier_visit(each, point)]
    if point.value is None or not earlier:
        return point
    previous = earlier[-1]
    first = next((each for each in earlier if each.method == point.method), previous)
    is_other = first.visit_id != previous.visit_id or first.method != previous.method
    return replace(
        point,
        since_previous=_compare(previous, point),
        since_first=_compare(first, point) if is_other else None,
    )


def _is_of_earlier_visit(one: Point, other: Point) -> bool:
    """On one day, that takes a time for both."""
    if not (one.acquired and other.acquired) or one.visit_id == other.visit_id:
        return False
    if "T" in one.acquired and "T" in other.acquired:
        return moment(one.acquired) < moment(other.acquired)
    return one.acquired[:10] < other.acquired[:10]


def _compare(before: Point, after: Point) -> Comparison:
    assert before.acquired
    assert before.value is not None
    assert after.value is not None
    difference = round(after.value - before.value, 2)  # or 3.2 − 3.0 would exceed 0.2
    if before.method != after.method:
        verdict = Significance.OTHER_METHOD
    elif after.repeatability is None:
        verdict = Significance.UNKNOWN
    elif before.is_off_centre or after.is_off_centre:
        verdict = Significance.OFF_CENTRE
    elif abs(difference) <= after.repeatability:
        verdict = Significance.WITHIN_REPEATABILITY
    elif abs(difference) <= max(before.uncertainty or 0, after.uncertainty or 0):
        verdict = Significance.WITHIN_UNCERTAINTY
    else:
        verdict = Significance.CHANGE
    return Comparison(
        before.result_id,
        before.acquired[:10],
        None if verdict is Significance.OTHER_METHOD else difference,
        verdict,
        before.is_signed and after.is_signed,
    )
