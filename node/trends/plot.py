"""Where a series' values lie in its plot. The page draws it as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor

from node.trends.changes import Point, moment
from node.trends.history import Series

_LEFT_PX, _RIGHT_PX, _TOP_PX, _BOTTOM_PX = 84, 416, 14, 150
_DATE_WIDTH_PX = 95
_LEAST_SPAN = {"mm": 2.0, "%": 20.0}  # so that noise does not fill the plot
_STEPS = (0.5, 1, 2, 5, 10, 20, 25)
_MOST_STEPS = 5


@dataclass(frozen=True)
class Marker:
    x_px: float
    y_px: float | None  # None if it was not measured
    point: Point


@dataclass(frozen=True)
class Plot:
    markers: list[Marker]
    lines: list[tuple[Marker, Marker]]
    levels: dict[float, float]  # each grid line's value and y
    dates: dict[float, str]  # by x
    band_px: tuple[float, float] | None  # top and bottom of the repeatability around the first value


def plot_of(series: Series) -> Plot | None:
    """None without a dated value."""
    seconds = [(moment(each.acquired).timestamp(), each) for each in series.points if each.acquired]
    measured = [each for _, each in seconds if each.value is not None]
    if not measured:
        return None
    band = _band(measured)
    levels = _levels(
        [*(each.value for each in measured if each.value is not None), *band], series.measure.unit
    )
    start, end = seconds[0][0], seconds[-1][0]

    def x_px(at: float) -> float:
        return round(
            _LEFT_PX + (_RIGHT_PX - _LEFT_PX) * ((at - start) / (end - start) if end > start else 0.5), 1
        )

    def y_px(value: float) -> float:
        share = (value - levels[0]) / (levels[-1] - levels[0])
        return round(_BOTTOM_PX - (_BOTTOM_PX - _TOP_PX) * min(max(share, 0), 1), 1)

    markers = [
        Marker(x_px(at), None if each.value is None else y_px(each.value), each) for at, each in seconds
    ]
    joined = pairwise(each for each in markers if each.y_px is not None)
    return Plot(
        markers,
        [(one, other) for one, other in joined if one.point.method == other.point.method],
        {level: y_px(level) for level in levels},
        _dates(markers),
        (y_px(band[1]), y_px(band[0])) if band else None,
    )


def _band(measured: Sequence[Point]) -> tuple[float, ...]:
    """Only where it holds for every value."""
    first = measured[0]
    if first.value is None or first.repeatability is None:
        return ()
    if any(each.method != first.method or each.is_off_centre for each in measured):
        return ()
    return first.value - first.repeatability, first.value + first.repeatability


def _levels(values: Sequence[float], unit: str) -> list[float]:
    low, high = min(values), max(values)
    margin = max(0, _LEAST_SPAN[unit] - (high - low)) / 2
    low, high = low - margin, high + margin
    if unit == "%":
        low, high = 0, min(max(high, _LEAST_SPAN[unit]), 100)
    step = next((each for each in _STEPS if (high - low) / each <= _MOST_STEPS), _STEPS[-1])
    return [step * each for each in range(floor(low / step), ceil(high / step) + 1)]


def _dates(markers: Sequence[Marker]) -> dict[float, str]:
    """As many as fit, from the latest back."""
    dates: dict[float, str] = {}
    for marker in reversed(markers):
        if marker.point.acquired and all(x_px - marker.x_px >= _DATE_WIDTH_PX for x_px in dates):
            dates[marker.x_px] = marker.point.acquired[:10]
    return dates
