"""From the network's lines and a reviewer's steps to the corrected lines."""

from collections.abc import Iterable, Sequence

import numpy as np

from pipelines.editing import EditError
from pipelines.periodontal.edits import Drag, Draw, Hide, Point, Step
from pipelines.periodontal.measure.anatomy import (
    optical_depth_mm,
    surface_at_mm,
    true_depth_mm,
    true_landmarks_mm,
)
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.segment.lines import SHORTEST_DISTANCE_MM, Lines, side_of_gum
from pipelines.periodontal.vocabulary import Floats, Indices, Landmark, Mask

# Standard deviations. They are assumed: no study has measured how closely people place these landmarks.
HAND_SPREAD_MM, IMPLIED_DEPTH_SPREAD_MM = 0.1, 0.3
NEAR_MM = 0.25  # the surface is steep at the gum's margin, so a point is judged by the surface near it
THINNEST_GUM_MM, DEEPEST_MM = 0.1, 2.8  # of optical path under the surface

_NAMES = {Landmark.GUMLINE: "gumline", Landmark.CREST: "crest", Landmark.CEJ: "CEJ"}
_DEPTH_ADVICE = {
    Landmark.GUMLINE: "lies on the surface",
    Landmark.CREST: "lies under the gum, within the light's reach",
    Landmark.CEJ: "lies on the tooth, within the light's reach",
}


def redraw(survey: Survey, steps: Iterable[Step]) -> Lines:
    """Every step must leave possible anatomy, so that any of them can be undone."""
    sketch = _Sketch(survey)
    for step in steps:
        landmark = Landmark[step.landmark.upper()]
        match step:
            case Drag():
                sketch.drag(landmark, step)
            case Draw():
                sketch.draw(landmark, step)
            case Hide():
                sketch.hide(landmark, step)
    return sketch.lines()


class _Sketch:
    """Arrays are (B-scans, landmarks). A level is true depth less the tooth's slope: a point that keeps its
    level slides along the tooth, and comes back to the same depth when it is dragged back."""

    def __init__(self, survey: Survey) -> None:
        self._survey, self._grid = survey, survey.region.grid
        self._b_scans = np.arange(len(survey.outer_mm))
        self._slope = float(np.tan(np.radians(survey.pose.tilt_deg)))
        self._knows_tooth = bool(survey.lines.seen(Landmark.GUMLINE).any())  # its slope, and the root's side
        self._position_mm, depth_mm = np.moveaxis(true_landmarks_mm(survey.lines, survey.outer_mm), -1, 0)
        self._level_mm = depth_mm - self._slope * self._position_mm
        self._spread_mm = survey.lines.spread_mm.copy()
        self._by_hand = np.zeros(self._position_mm.shape, bool)

    def drag(self, landmark: Landmark, step: Drag) -> None:
        self._check_points(landmark, [step])
        position_mm, level_mm = self._position_mm[:, landmark], self._level_mm[:, landmark]
        if np.isnan(position_mm[step.b_scan]):
            raise EditError(
                f"B-scan {step.b_scan + 1} has no {_NAMES[landmark]} to drag; draw the line there instead."
            )
        pull = self._pull(step) * np.isfinite(position_mm)
        position_mm += pull * (step.position_mm - position_mm[step.b_scan])
        if step.depth_mm is not None:
            level_mm += pull * (self._levels_of(landmark, [step])[0] - level_mm[step.b_scan])
        moved, spread_mm = pull > 0, self._spread_mm[:, landmark]
        spread_mm[moved] = np.maximum((1 - pull) * spread_mm, self._hand_spread_mm([step]))[moved]
        self._accept(landmark, moved)

    def draw(self, landmark: Landmark, step: Draw) -> None:
        self._check_points(landmark, step.points)
        drawn = self._stretch(step.points[0].b_scan, step.points[-1].b_scan)
        self._position_mm[drawn, landmark] = np.interp(
            self._b_scans[drawn], [each.b_scan for each in step.points], [p.position_mm for p in step.points]
        )
        level_mm = self._likely_levels_mm(landmark)
        if deep := [point for point in step.points if point.depth_mm is not None]:
            at = [point.b_scan for point in deep]
            level_mm = level_mm + np.interp(self._b_scans, at, self._levels_of(landmark, deep) - level_mm[at])
        self._level_mm[drawn, landmark] = level_mm[drawn]
        self._spread_mm[drawn, landmark] = self._hand_spread_mm(step.points)
        self._accept(landmark, drawn)

    def hide(self, landmark: Landmark, step: Hide) -> None:
        self._check_b_scan(step.last_b_scan)
        hidden = self._stretch(step.first_b_scan, step.last_b_scan)
        self._by_hand[:, landmark] |= hidden & np.isfinite(self._position_mm[:, landmark])
        self._position_mm[hidden, landmark] = np.nan

    def lines(self) -> Lines:
        points_mm = self._survey.lines.points_mm.copy()
        for landmark in Landmark:
            if len(at := np.flatnonzero(self._by_hand[:, landmark])):
                position_mm = self._position_mm[at, landmark]
                depth_mm = optical_depth_mm(
                    self._level_mm[at, landmark] + self._slope * position_mm,
                    self._refracting_mm(landmark, at, position_mm),
                ).clip(*self._depth_range_mm(landmark, at, position_mm))
                points_mm[at, landmark] = np.column_stack([position_mm, depth_mm])
        return Lines(points_mm, self._spread_mm, self._rootward(), self._by_hand)

    def _pull(self, step: Drag) -> Floats:
        """How much of a drag each B-scan follows: a raised cosine."""
        if step.reach_mm is None:
            return np.ones(len(self._b_scans))
        # Without a stated pitch the sweep is taken as square. That shapes the drag, and enters no length.
        pitch_mm = self._grid.spacing.b_scan_mm or self._grid.columns * self._grid.column_mm / len(
            self._b_scans
        )
        share = np.abs(self._b_scans - step.b_scan) * pitch_mm / max(step.reach_mm, pitch_mm)
        return np.asarray((1 + np.cos(np.pi * share.clip(max=1))) / 2)

    def _stretch(self, first: int, last: int) -> Mask:
        return (self._b_scans >= first) & (self._b_scans <= last)

    def _hand_spread_mm(self, points: Sequence[Point]) -> float:
        """On a tilted tooth, a depth that nobody pointed at blurs the place along it."""
        is_implied = any(point.depth_mm is None for point in points)
        return float(np.hypot(HAND_SPREAD_MM, is_implied * IMPLIED_DEPTH_SPREAD_MM * self._slope))

    def _likely_levels_mm(self, landmark: Landmark) -> Floats:
        """The gumline shows how the tooth curves; the landmark's known points, how far from it they lie."""
        gumline_mm = self._level_mm[:, Landmark.GUMLINE]
        if landmark == Landmark.GUMLINE and not self._knows_tooth:
            return surface_at_mm(self._position_mm[:, landmark], self._survey.outer_mm)
        return _filled(gumline_mm) + _filled(self._level_mm[:, landmark] - _filled(gumline_mm))

    def _levels_of(self, landmark: Landmark, points: Sequence[Point]) -> Floats:
        at, position_mm, depth_mm = _columns(points)
        true_mm = true_depth_mm(depth_mm, self._refracting_mm(landmark, at, position_mm))
        return true_mm - self._slope * position_mm

    def _refracting_mm(self, landmark: Landmark, at: Indices, position_mm: Floats) -> Floats:
        """The depth from which light is slowed on its way to the landmark."""
        if landmark == Landmark.GUMLINE:
            return np.full(len(at), np.inf)
        return surface_at_mm(position_mm, self._survey.outer_mm[at])

    def _depth_range_mm(self, landmark: Landmark, at: Indices, position_mm: Floats) -> tuple[Floats, Floats]:
        near_mm = surface_at_mm(position_mm[:, None] + (-NEAR_MM, 0, NEAR_MM), self._survey.outer_mm[at])
        top_mm = near_mm[:, 1] + THINNEST_GUM_MM if landmark == Landmark.CREST else near_mm.min(1) - NEAR_MM
        bottom_mm = near_mm.max(1) + NEAR_MM if landmark == Landmark.GUMLINE else near_mm[:, 1] + DEEPEST_MM
        last_mm = self._grid.rows * self._grid.row_mm
        return top_mm.clip(0, last_mm), bottom_mm.clip(0, last_mm)

    def _rootward(self) -> int:
        if self._knows_tooth:
            return self._survey.lines.rootward
        gumline_mm, crest_mm, _ = self._position_mm.T
        if np.isfinite(crest_mm - gumline_mm).any():
            return 1 if np.nanmedian(crest_mm - gumline_mm) >= 0 else -1
        seen = np.isfinite(gumline_mm)
        return side_of_gum(self._survey.segmentation.labels[seen], gumline_mm[seen] / self._grid.column_mm)

    def _is_outside(self, position_mm: Floats) -> Mask:
        a_line = position_mm / self._grid.spacing.a_line_mm
        return (a_line < -0.5) | (a_line > self._grid.source_shape[1] - 0.5)

    def _check_b_scan(self, b_scan: int) -> None:
        if b_scan >= len(self._b_scans):
            raise EditError(f"There is no B-scan {b_scan + 1}; this scan has {len(self._b_scans)}.")

    def _check_points(self, landmark: Landmark, points: Sequence[Point]) -> None:
        self._check_b_scan(points[-1].b_scan)
        at, position_mm, depth_mm = _columns(points)
        _refuse(self._is_outside(position_mm), at, "The point in B-scan {} is outside the scan; move it in.")
        if np.isfinite(depth_mm).any():
            top_mm, bottom_mm = self._depth_range_mm(landmark, at, position_mm)
            _refuse(
                (depth_mm < top_mm) | (depth_mm > bottom_mm),
                at,
                f"The {_NAMES[landmark]} {_DEPTH_ADVICE[landmark]}; place it there in B-scan {{}}.",
            )
        elif landmark != Landmark.GUMLINE and not self._knows_tooth:
            raise EditError(
                f"Nothing in this scan tells how deep the {_NAMES[landmark]} lies; place it in a B-scan."
            )

    def _accept(self, landmark: Landmark, placed: Mask) -> None:
        self._by_hand[:, landmark] |= placed
        at = self._b_scans[placed]
        _refuse(
            self._is_outside(self._position_mm[at, landmark]),
            at,
            f"The {_NAMES[landmark]} would leave the scan in B-scan {{}}; drag it with a shorter reach.",
        )
        gumline_mm, crest_mm, cej_mm = self._rootward() * self._position_mm[at].T
        _refuse(
            crest_mm - gumline_mm < SHORTEST_DISTANCE_MM,
            at,
            f"The crest must lie at least {SHORTEST_DISTANCE_MM} mm from the gumline, towards the root; "
            "in B-scan {}, move or hide the other line first.",
        )
        _refuse(
            crest_mm <= cej_mm,
            at,
            "The crest must lie nearer the root than the CEJ; in B-scan {}, move or hide the other line "
            "first.",
        )


def _columns(points: Sequence[Point]) -> tuple[Indices, Floats, Floats]:
    """B-scans, positions and depths, with NaN for a depth that was not given."""
    position_mm, depth_mm = np.array([(point.position_mm, point.depth_mm) for point in points], float).T
    return np.array([point.b_scan for point in points]), position_mm, depth_mm


def _filled(values: Floats) -> Floats:
    """With the gaps bridged, or zeros if nothing is known."""
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else np.zeros(len(values))


def _refuse(is_wrong: Mask, b_scans: Indices, sentence: str) -> None:
    if is_wrong.any():
        raise EditError(sentence.format(b_scans[is_wrong][0] + 1))
