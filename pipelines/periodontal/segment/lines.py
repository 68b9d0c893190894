"""From each B-scan's likeliest landmarks to lines that can be trusted: gumline, crest and CEJ."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_opening, binary_propagation

from pipelines.periodontal.prepare.region import Region
from pipelines.periodontal.segment.segmentation import Segmentation
from pipelines.periodontal.vocabulary import Bytes, Floats, Landmark, Mask, Tissue

SURE, PLAUSIBLE = 0.75, 0.4
AGREEMENT_PIXELS, CONFLICT_PIXELS = 4, 12  # between the projection's gumline and a slice's
NEIGHBOURHOOD_MM, LARGEST_STEP_MM = 0.7, 0.3
IN_LINE_MM = 0.15
SHORTEST_RUN_MM = 0.3
LEAST_SHARE_SEEN = 0.15  # a line seen in fewer B-scans is more likely a blotch or a vessel
SHORTEST_DISTANCE_MM = 0.4


@dataclass(frozen=True)
class Lines:
    points_mm: Floats  # (B-scans, landmarks, [position, optical depth]), NaN where not seen
    spread_mm: Floats  # (B-scans, landmarks)
    rootward: int  # +1 if the root lies towards the last A-line, −1 if towards the first
    by_hand: Mask  # (B-scans, landmarks): moved, drawn or hidden by a reviewer

    def seen(self, landmark: Landmark) -> Mask:
        return np.isfinite(self.points_mm[:, landmark, 0])


def trace_lines(region: Region, segmentation: Segmentation, projected_gumline: Floats) -> Lines:
    """Keep a landmark where the network is sure, anatomy allows it, and the neighbouring B-scans agree."""
    points_mm, pitch_mm = region.to_mm(segmentation.points), region.grid.spacing.b_scan_mm
    kept = np.column_stack(
        [grow_line(*each) for each in zip(points_mm[..., 0].T, segmentation.confidence.T, strict=True)]
    )
    kept[:, Landmark.GUMLINE] = reconcile_gumline(segmentation, projected_gumline)
    seen = kept[:, Landmark.GUMLINE]
    rootward = side_of_gum(segmentation.labels[seen], segmentation.points[seen, Landmark.GUMLINE, 0])
    gumline, crest, cej = rootward * points_mm[..., 0].T
    kept[:, Landmark.CREST] &= ~kept[:, Landmark.GUMLINE] | (crest - gumline >= SHORTEST_DISTANCE_MM)
    kept[:, Landmark.CEJ] &= ~kept[:, Landmark.CREST] | (crest > cej)
    for landmark in Landmark:
        kept[:, landmark] = continuous(points_mm[:, landmark, 0], kept[:, landmark], pitch_mm)
    # With no gum in view, the dentin under a tooth's enamel can pass for bone under gum.
    kept[:, Landmark.CREST] &= kept[:, Landmark.GUMLINE].any()
    points_mm = np.where(kept[..., None], points_mm, np.nan)
    return Lines(points_mm, segmentation.spread_mm, rootward, by_hand=np.zeros_like(kept))


def grow_line(positions_mm: Floats, confidence: Floats) -> Mask:
    """The sure points, and the doubtful ones that carry a well-seen line on without a step."""
    sure = confidence >= SURE
    if sure.mean() < LEAST_SHARE_SEEN:
        return sure
    in_line = np.abs(positions_mm - running_median(positions_mm, 5)) <= IN_LINE_MM
    return np.asarray(binary_propagation(sure, mask=sure | (in_line & (confidence >= PLAUSIBLE))))


def reconcile_gumline(segmentation: Segmentation, projected: Floats) -> Mask:
    """The slices place the gumline, being the more precise. The projection settles the doubtful ones."""
    confidence = segmentation.confidence[:, Landmark.GUMLINE]
    apart = np.abs(segmentation.points[:, Landmark.GUMLINE, 0] - projected)
    needed = np.select([apart <= AGREEMENT_PIXELS, apart > CONFLICT_PIXELS], [PLAUSIBLE, 0.9], SURE)
    return np.asarray(confidence >= needed)


def continuous(positions_mm: Floats, kept: Mask, pitch_mm: float | None) -> Mask:
    """Drop points that jump away from their neighbours, short scraps, and a line with too little left."""
    usual_mm = running_median(np.where(kept, positions_mm, np.nan), b_scans_in(NEIGHBOURHOOD_MM, pitch_mm))
    kept = kept & (np.abs(positions_mm - usual_mm) <= max(LARGEST_STEP_MM, pitch_mm or 0))
    run = min(len(kept), round(SHORTEST_RUN_MM / pitch_mm)) if pitch_mm else 1
    kept = binary_opening(kept, np.ones(max(run, 1)))
    return np.asarray(kept & (kept.mean() >= LEAST_SHARE_SEEN))


def b_scans_in(length_mm: float, pitch_mm: float | None) -> int:
    """The odd number of B-scans that spans about `length_mm`: at least three."""
    return 2 * max(1, int(length_mm / pitch_mm / 2)) + 1 if pitch_mm else 3


def running_median(values: Floats, width: int) -> Floats:
    """The median of the known values around each known value; NaN elsewhere."""
    windows = sliding_window_view(np.pad(values, width // 2, constant_values=np.nan), width)
    medians, known = np.full(len(values), np.nan), np.isfinite(values)
    medians[known] = np.nanmedian(windows[known], axis=1) if known.any() else []
    return medians


def side_of_gum(labels: Bytes, gumline_columns: Floats) -> int:
    """The root lies on the side of the gumline that has the gum."""
    gum = (labels[:, ::4] == Tissue.GINGIVA).sum(axis=1)
    side = np.sign(np.arange(gum.shape[1]) - gumline_columns[:, None])
    return 1 if (gum * side).sum() >= 0 else -1
