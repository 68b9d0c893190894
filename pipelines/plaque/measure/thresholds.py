"""Judges the thresholds on offer against labels, and picks one from a corrected photo."""

import numpy as np

from pipelines.editing import EditError
from pipelines.plaque.arrays import Bytes, Doubles, Floats, Label, Mask
from pipelines.plaque.segment.segmentation import Segmentation
from pipelines.plaque.settings import LEAST_THRESHOLD

THRESHOLDS = np.geomspace(LEAST_THRESHOLD, 48, 101).round(2)  # those that calibration may choose
_MOST_OVERTURNED = 3  # times the corrected area
_MOST_UNMET_SHARE = 0.75  # of that area; a superpixel is coarser than the plaque in it


def recalibrate(before: Segmentation, corrected: Bytes, threshold: float) -> float:
    """The threshold under which a series is classified as the reviewer classified one of its photos.

    `before` was made with `threshold`. The corrected regions are few, so together they weigh as much as all
    that the reviewer left alone.
    """
    found = before.labels()
    on_tooth = (found != Label.BACKGROUND) & (corrected != Label.BACKGROUND)
    changed, kept = on_tooth & (found != corrected), on_tooth & (found == corrected)
    if not changed.any():
        raise EditError(
            "These corrections say nothing about the threshold; flip a region between plaque and clean tooth."
        )
    clean, plaque = corrected == Label.CLEAN_TOOTH, corrected == Label.PLAQUE
    unmet = np.add(*errors_px(before.evidence, changed & clean, changed & plaque)) / changed.sum()
    overturned_px = errors_px(before.evidence, kept & clean, kept & plaque)
    errors = unmet + np.add(*overturned_px) / max(kept.sum(), 1)
    # One stain flipped to clean must not wipe out the real plaque of a whole series.
    for lost_px, kind in zip(overturned_px, (clean, plaque), strict=True):
        most_px = np.clip((kept & kind).sum() / 2, changed.sum(), _MOST_OVERTURNED * changed.sum())
        errors[lost_px > most_px] = np.inf
    best = best_index(errors, threshold)
    if unmet[best] > _MOST_UNMET_SHARE or best == nearest_index(threshold):
        raise EditError(
            "No threshold gives these corrections and keeps what you left alone;"
            " correct more of this photo, or correct each photo by itself."
        )
    return float(THRESHOLDS[best])


def errors_px(evidence: Floats, clean: Mask, plaque: Mask) -> tuple[Doubles, Doubles]:
    """At each threshold: the clean pixels that it would call plaque, and the plaque that it would miss."""
    false_px, found_px = (count_over(evidence[mask], np.sqrt(THRESHOLDS)) for mask in (clean, plaque))
    return false_px, plaque.sum() - found_px


def count_over(values: Floats, thresholds: Doubles) -> Doubles:
    return (values.size - np.searchsorted(np.sort(values), thresholds, side="right")).astype(float)


def nearest_index(threshold: float) -> int:
    return int(np.abs(THRESHOLDS - threshold).argmin())


def best_index(errors: Doubles, current: float) -> int:
    """Of thresholds that do equally well, the index of the one nearest the current one."""
    best = np.flatnonzero(errors <= errors.min() + 1e-4)
    return int(best[np.abs(best - nearest_index(current)).argmin()])
