"""Paints a known coverage of plaque on a real photo of clean teeth. Shares no code with the simulator."""

import cv2
import numpy as np
from scipy import ndimage

# (what is left of red, the share of green that is added to red, what is left of green and blue)
PAINTS = {
    "thin": (0.9, 0.25, 0.9),
    "faint": (0.65, 0.4375, 0.85),
    "orange": (0.3, 0.875, 0.62),
    "deep red": (0.3, 0.875, 0.25),
}


def paint_plaque(rgb, teeth, coverage_percent, paint, seed):
    """Plaque grows in from the teeth's outline and down from the top, with a ragged border."""
    rng = np.random.default_rng(seed)
    rows, columns = teeth.shape
    inward = cv2.distanceTransform(teeth.astype(np.uint8), cv2.DIST_L2, 5)
    ragged = cv2.resize(rng.standard_normal((9, 14)), (columns, rows), interpolation=cv2.INTER_CUBIC)
    downward = np.linspace(0, rng.uniform(0, 3), rows)[:, None]
    order = inward / inward.max() + downward + rng.uniform(0.05, 0.3) * ragged
    return _paint_first(rgb, teeth, order, coverage_percent, paint)


def paint_from_the_left(rgb, teeth, coverage_percent, paint):
    """An even coat on whole teeth, which has no border inside a tooth to give it away."""
    return _paint_first(rgb, teeth, np.indices(teeth.shape)[1], coverage_percent, paint)


def _paint_first(rgb, teeth, order, coverage_percent, paint):
    plaque = teeth & (order <= np.percentile(order[teeth], coverage_percent)) & (coverage_percent > 0)
    red_left, added, left = PAINTS[paint]
    coated = cv2.transform(
        rgb.astype(np.float32), np.array([[red_left, added, 0], [0, left, 0], [0, 0, left]])
    )
    opacity = ndimage.uniform_filter(plaque.astype(np.float32), teeth.shape[1] // 250)[..., None]
    return (rgb + opacity * (coated - rgb)).clip(0, 255).astype(np.uint8)
