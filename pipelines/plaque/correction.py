"""A reviewer's corrections: each click gives one region another class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipelines.plaque.arrays import Label, Mask, Size
from pipelines.plaque.segmentation import Segmentation

_CERTAIN = 3.0  # a score


@dataclass(frozen=True)
class Correction:
    x_px: float  # in the source photo
    y_px: float
    label: Label  # what the region is
    whole_patch: bool = False  # all that joins the click in its class, not only its part of one superpixel


def correct(segmentation: Segmentation, corrections: Sequence[Correction], size_px: Size) -> Segmentation:
    """Applies them in order. `size_px` is the size of the source photo."""
    for correction in corrections:
        region = region_of(segmentation, correction, size_px)
        tooth = _CERTAIN if correction.label != Label.BACKGROUND else -_CERTAIN
        plaque = _CERTAIN if correction.label == Label.PLAQUE else -_CERTAIN
        segmentation = replace(
            segmentation,
            tooth_score=np.where(region, tooth, segmentation.tooth_score),
            plaque_score=np.where(region, plaque, segmentation.plaque_score),
        )
    return segmentation


def region_of(segmentation: Segmentation, correction: Correction, size_px: Size) -> Mask:
    """What a click would change, at the working scale."""
    if not (0 <= correction.x_px < size_px[0] and 0 <= correction.y_px < size_px[1]):
        raise ValueError(f"The point ({correction.x_px:g}, {correction.y_px:g}) is outside the photo.")
    labels = segmentation.labels()
    point = (
        int(correction.y_px * labels.shape[0] / size_px[1]),
        int(correction.x_px * labels.shape[1] / size_px[0]),
    )
    alike = labels == labels[point]
    if not correction.whole_patch:
        alike &= segmentation.superpixels == segmentation.superpixels[point]
    _, pieces = cv2.connectedComponents(alike.view(np.uint8))
    return np.asarray(pieces == pieces[point])
