"""Paints a known coverage of plaque on a real photo of clean teeth. Shares no code with the simulator."""

import cv2
import numpy as np
from scipy import ndimage

# (share of the way to red that red goes, what is left of green and blue), from faint to thick
PAINTS = {"faint": (0.35, 0.85), "orange": (0.7, 0.62), "deep red": (0.7, 0.25)}


def paint_plaque(rgb, teeth, coverage_percent, paint, seed):
    """Plaque grows in from the teeth's outline and down from the top, with a ragged border."""
    rng = np.random.default_rng(seed)
    rows, columns = teeth.shape
    inward = cv2.distanceTransform(teeth.astype(np.uint8), cv2.DIST_L2, 5)
    ragged = cv2.resize(rng.standard_normal((9, 14)), (columns, rows), interpolation=cv2.INTER_CUBIC)
    downward = np.linspace(0, rng.uniform(0, 3), rows)[:, None]
    order = inward / inward.max() + downward + rng.uniform(0.05, 0.3) * ragged
    plaque = teeth & (order <= np.percentile(order[teeth], coverage_percent)) & (coverage_percent > 0)

    reddening, left = PAINTS[paint]
    red, green, blue = np.moveaxis(rgb.astype(np.float32), -1, 0)
    coated = np.stack([red + reddening * (1.25 * green - red), left * green, left * blue], axis=-1)
    opacity = ndimage.uniform_filter(plaque.astype(np.float32), columns // 250)[..., None]
    return (rgb + opacity * (coated - rgb)).clip(0, 255).astype(np.uint8)
