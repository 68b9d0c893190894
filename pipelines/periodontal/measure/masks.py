"""The landmarks that a tissue mask implies."""

import numpy as np
from scipy import ndimage

from pipelines.images import Spacing
from pipelines.periodontal.segment.lines import Lines
from pipelines.periodontal.vocabulary import Bytes, Floats, Landmark, Mask, Tissue

AGREEING_MM = 0.15


def landmarks_in(mask: Bytes) -> Floats:
    """(landmarks, [A-line, depth sample]): the ends of gum and bone that point to the bare tooth."""
    points = np.full((len(Landmark), 2), np.nan)
    gum, bone = (_largest_part(mask == tissue) for tissue in (Tissue.GINGIVA, Tissue.BONE))
    has_gum = gum.any(axis=0)
    bare_tooth = (mask == Tissue.TOOTH).any(axis=0) & ~has_gum
    if has_gum.any() and bare_tooth.any():
        rootward = 1 if np.flatnonzero(has_gum).mean() > np.flatnonzero(bare_tooth).mean() else -1
        for landmark, part in ((Landmark.GUMLINE, gum), (Landmark.CREST, bone)):
            if part.any():
                tip = np.flatnonzero(part.any(axis=0))[::rootward][0]
                points[landmark] = tip - rootward / 2, np.flatnonzero(part[:, tip]).mean()
    return points


def agreeing_masks(labels: Bytes, lines: Lines, spacing: Spacing) -> dict[int, Bytes]:
    """The masks that imply the gumline and the crest of `lines`, or no crest where those have none."""
    drawn = [Landmark.GUMLINE, Landmark.CREST]
    return {
        b_scan: labels[b_scan]
        for b_scan in np.flatnonzero(lines.seen(Landmark.GUMLINE)).tolist()
        if np.allclose(
            landmarks_in(labels[b_scan])[drawn, 0] * spacing.a_line_mm,
            lines.points_mm[b_scan, drawn, 0],
            atol=AGREEING_MM,
            equal_nan=True,
        )
    }


def _largest_part(inside: Mask) -> Mask:
    """A stray dab of the brush must not become the gumline."""
    parts, count = ndimage.label(inside, np.ones((3, 3)))
    return np.asarray(parts == np.bincount(parts[inside]).argmax()) if count else inside
