"""How the probe was held, told from the scan itself."""

from dataclasses import dataclass

import numpy as np

from pipelines.periodontal.measure.anatomy import Anatomy
from pipelines.periodontal.vocabulary import Floats, Landmark, Mask

ROOT_SPAN_MM = (0.0, 3.5)  # of tooth surface, from the gumline, that gives the tooth's axis
FEWEST_FIT_POINTS = 10
MOST_PAIRED_POINTS = 300  # a line's slope is the median over all pairs, whose number grows as the square
NARROWEST_SWEEP_MM = 1.5  # in less, a scallop cannot be told from a rotation
SLIGHTEST_ROTATION_DEG = 8.0  # less changes a distance by under 1%, and is within the estimate's own error
STEEPEST_SCALLOP_DEG = 32.0  # if both lines slant more, only rotation explains it
FLATTEST_TOOTH_PER_MM = 1 / 30


@dataclass(frozen=True)
class ProbePose:
    tilt_deg: float = (
        0  # of the tooth's axis in the B-scan's plane; positive if it sinks towards the last A-line
    )
    rotation_deg: float = 0  # of the tooth's axis about the beam

    def to_tooth_frame(self, points: Floats) -> Floats:
        """From (x, y, depth) to (along the tooth, across it, depth under its face)."""
        x, y, depth = np.moveaxis(points, -1, 0)
        tilt, rotation = np.radians([self.tilt_deg, self.rotation_deg])
        along, under = x * np.cos(tilt) + depth * np.sin(tilt), depth * np.cos(tilt) - x * np.sin(tilt)
        if rotation:
            along, y = (
                along * np.cos(rotation) + y * np.sin(rotation),
                y * np.cos(rotation) - along * np.sin(rotation),
            )
        return np.stack([along, y, under], axis=-1)


def estimate_pose(anatomy: Anatomy) -> ProbePose:
    near_gumline = _near_gumline(anatomy)
    tilted = ProbePose(_tilt_deg(anatomy.tooth, near_gumline))
    return ProbePose(tilted.tilt_deg, _rotation_deg(anatomy, tilted, near_gumline))


def shows_axis(anatomy: Anatomy) -> bool:
    """Whether enough of the root is in sight to give a tilt."""
    known = _near_gumline(anatomy) & np.isfinite(anatomy.tooth[..., 2])
    return bool((known.sum(axis=1) >= FEWEST_FIT_POINTS).any())


def _near_gumline(anatomy: Anatomy) -> Mask:
    beyond_mm = anatomy.beyond(Landmark.GUMLINE)
    return (beyond_mm > ROOT_SPAN_MM[0]) & (beyond_mm < ROOT_SPAN_MM[1])


def _tilt_deg(tooth: Floats, used: Mask) -> float:
    """The median slope of the tooth's surface over the B-scans."""
    used = used & np.isfinite(tooth[..., 2])
    fitted = used.sum(axis=1) >= FEWEST_FIT_POINTS
    if not fitted.any():
        return 0.0
    used, x, depth = used[fitted], tooth[fitted, :, 0], tooth[fitted, :, 2]
    x = x - x.mean(axis=1, where=used, keepdims=True)
    slopes = (x * depth).sum(axis=1, where=used) / (x * x).sum(axis=1, where=used)  # least squares
    return float(np.degrees(np.arctan(np.median(slopes))))


def _rotation_deg(anatomy: Anatomy, tilted: ProbePose, used: Mask) -> float:
    """The least rotation that every cue shows: a gumline also slants where it climbs to a papilla."""
    landmarks = tilted.to_tooth_frame(anatomy.landmarks)
    slopes = []
    for line in (landmarks[:, Landmark.GUMLINE], landmarks[:, Landmark.CREST]):
        along, across, _ = line[np.isfinite(line).all(axis=1)].T
        if len(across) < 3 or np.ptp(across) < NARROWEST_SWEEP_MM:
            return 0.0
        slopes.append(-_median_slope(along, across))
    # Turned, the two lines show opposite flanks of their scallops, so only their mean gives the rotation.
    if slopes[0] * slopes[1] > 0:
        slopes = [float(np.mean(slopes))]
    if abs(_least_deg(slopes)) < STEEPEST_SCALLOP_DEG:
        slopes += _ridge_slope(tilted.to_tooth_frame(anatomy.tooth[used]))
    agreed_deg = _least_deg(slopes)
    return agreed_deg if abs(agreed_deg) >= SLIGHTEST_ROTATION_DEG else 0.0


def _median_slope(along: Floats, across: Floats) -> float:
    """Theil and Sen's estimate. SciPy's takes several times as long, for an interval that is not needed."""
    step = -(-len(across) // MOST_PAIRED_POINTS)
    rise, run = (np.subtract.outer(each[::step], each[::step]) for each in (along, across))
    return float(np.median(rise[run > 0] / run[run > 0]))


def _least_deg(slopes: list[float]) -> float:
    """The angle of the gentlest slope, or 0 if they differ in sign."""
    return float(np.degrees(np.arctan(np.median([min(slopes), 0, max(slopes)]))))


def _ridge_slope(surface: Floats) -> list[float]:
    """A root is nearly a cylinder, whose ridge runs along the tooth. A flat surface gives no cue."""
    along, across, under = surface[np.isfinite(surface).all(axis=1)].T
    terms = np.column_stack([across**2, along * across, along**2, along, across, np.ones_like(along)])
    curve, twist, *_ = np.linalg.lstsq(terms, under)[0]
    return [-twist / (2 * curve)] if 2 * curve > FLATTEST_TOOTH_PER_MM else []
