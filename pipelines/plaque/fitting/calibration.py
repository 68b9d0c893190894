"""Sets a camera's threshold: from clean teeth, from graders' masks, or from one corrected photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.editing import EditError
from pipelines.findings import Skip
from pipelines.images import Context, Photo
from pipelines.plaque.arrays import Bytes, Doubles, Floats, Label, Mask, resize_labels, size_of
from pipelines.plaque.segment.segmentation import MOST_NETWORK_SUPPORT, Segmentation
from pipelines.plaque.settings import LEAST_THRESHOLD, Settings
from pipelines.plaque.stages import segment_photo

_CLEAN_PERCENTILE = 99.5
_THRESHOLDS = np.geomspace(LEAST_THRESHOLD, 48, 101).round(2)  # those that calibration may choose
_LEAST_DIVERGENCES = (np.sqrt(_THRESHOLDS) - MOST_NETWORK_SUPPORT) ** 2  # that can be plaque, under each
_ANY_ENAMEL = Settings(enamel_red_to_green=10)  # its colour is what calibration is to find
_DEFAULT_THRESHOLD = Settings().divergence_threshold
_MOST_OVERTURNED = 3  # times the corrected area
_MOST_UNMET_SHARE = 0.75  # of that area; a superpixel is coarser than the plaque in it


@dataclass(frozen=True)
class Sample:
    """What one photo says about its camera. Each array has a value for each threshold on offer."""

    enamel_red_to_green: float
    clean_at_risk: Doubles  # the share of the clean tooth that would pass it with the network's full support
    false_plaque: Doubles  # the share of the tooth area that is clean, but would be called plaque
    missed_plaque: Doubles


def sample_camera(photo: Photo, mask: Bytes | None = None) -> Sample | Skip:
    """`mask` holds a `Label` for each pixel. Without one, the teeth are taken to be clean."""
    segmentation = segment_photo(photo, _ANY_ENAMEL, Context(declared=True))
    if not isinstance(segmentation, Segmentation):
        return Skip(str(segmentation.reason))
    tooth = segmentation.tooth_score > 0
    truth = tooth if mask is None else resize_labels(mask, size_of(tooth)) * tooth
    if not truth.any():
        return Skip("Its mask marks none of the teeth; check that the two belong together.")
    clean, plaque = truth == Label.CLEAN_TOOTH, truth == Label.PLAQUE
    false_px, missed_px = _errors_px(segmentation.evidence, clean, plaque)
    return Sample(
        enamel_red_to_green=segmentation.enamel.red_to_green,
        clean_at_risk=_count_over(segmentation.divergence[clean], _LEAST_DIVERGENCES) / max(clean.sum(), 1),
        false_plaque=false_px / np.count_nonzero(truth),
        missed_plaque=missed_px / np.count_nonzero(truth),
    )


def calibrate_on_clean_teeth(samples: Sequence[Sample]) -> Settings:
    """The paper's way: no divergence below a percentile of that on clean teeth is plaque."""
    over = np.mean([sample.clean_at_risk for sample in samples], axis=0)
    enough = _THRESHOLDS[over <= 1 - _CLEAN_PERCENTILE / 100]
    if (
        not enough.size
        or np.mean([sample.false_plaque[_nearest(_DEFAULT_THRESHOLD)] for sample in samples]) > 0.05
    ):
        raise ValueError(
            "These teeth show plaque; use photos taken just after cleaning, or give graders' masks."
        )
    return _settings(enough[0], samples)


def calibrate_on_masks(samples: Sequence[Sample]) -> Settings:
    """The threshold that disagrees with the masks on the least area."""
    if not any(sample.missed_plaque.any() for sample in samples):
        raise ValueError("The masks mark too little plaque to set a threshold; add photos that show some.")
    errors = np.mean([sample.false_plaque + sample.missed_plaque for sample in samples], axis=0)
    return _settings(_THRESHOLDS[_best(errors, _DEFAULT_THRESHOLD)], samples)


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
    unmet = np.add(*_errors_px(before.evidence, changed & clean, changed & plaque)) / changed.sum()
    overturned_px = _errors_px(before.evidence, kept & clean, kept & plaque)
    errors = unmet + np.add(*overturned_px) / max(kept.sum(), 1)
    # One stain flipped to clean must not wipe out the real plaque of a whole series.
    for lost_px, kind in zip(overturned_px, (clean, plaque), strict=True):
        most_px = np.clip((kept & kind).sum() / 2, changed.sum(), _MOST_OVERTURNED * changed.sum())
        errors[lost_px > most_px] = np.inf
    best = _best(errors, threshold)
    if unmet[best] > _MOST_UNMET_SHARE or best == _nearest(threshold):
        raise EditError(
            "No threshold gives these corrections and keeps what you left alone;"
            " correct more of this photo, or correct each photo by itself."
        )
    return float(_THRESHOLDS[best])


def _errors_px(evidence: Floats, clean: Mask, plaque: Mask) -> tuple[Doubles, Doubles]:
    """At each threshold: the clean pixels that it would call plaque, and the plaque that it would miss."""
    false_px, found_px = (_count_over(evidence[mask], np.sqrt(_THRESHOLDS)) for mask in (clean, plaque))
    return false_px, plaque.sum() - found_px


def _count_over(values: Floats, thresholds: Doubles) -> Doubles:
    return (values.size - np.searchsorted(np.sort(values), thresholds, side="right")).astype(float)


def _nearest(threshold: float) -> int:
    return int(np.abs(_THRESHOLDS - threshold).argmin())


def _best(errors: Doubles, current: float) -> int:
    """Of thresholds that do equally well, the index of the one nearest the current one."""
    best = np.flatnonzero(errors <= errors.min() + 1e-4)
    return int(best[np.abs(best - _nearest(current)).argmin()])


def _settings(threshold: float, samples: Sequence[Sample]) -> Settings:
    red_to_green = np.percentile([sample.enamel_red_to_green for sample in samples], 90)
    return Settings(divergence_threshold=float(threshold), enamel_red_to_green=round(float(red_to_green), 2))
