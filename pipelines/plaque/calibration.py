"""Sets a camera's threshold: from clean teeth, from graders' masks, or from one corrected photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.findings import Skip
from pipelines.images import Context, Photo
from pipelines.plaque.arrays import Bytes, Doubles, Floats, Label, Mask, resize_labels, size_of
from pipelines.plaque.correction import Correction, correct
from pipelines.plaque.pipeline import segment_photo
from pipelines.plaque.segmentation import MOST_NETWORK_SUPPORT, Segmentation
from pipelines.plaque.settings import Settings

_CLEAN_PERCENTILE = 99.5
# The thresholds that calibration may choose. Below the lowest, the network alone would make plaque.
_THRESHOLDS = np.geomspace(1.5, 48, 101).round(2)
_LEAST_DIVERGENCES = (np.sqrt(_THRESHOLDS) - MOST_NETWORK_SUPPORT) ** 2  # that can be plaque, under each
_ANY_ENAMEL = Settings(enamel_red_to_green=10)  # its colour is what calibration is to find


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
    if not enough.size or np.mean([sample.false_plaque[_nearest(Settings())] for sample in samples]) > 0.05:
        raise ValueError(
            "These teeth show plaque; use photos taken just after cleaning, or give graders' masks."
        )
    return _settings(enough[0], samples)


def calibrate_on_masks(samples: Sequence[Sample]) -> Settings:
    """The threshold that disagrees with the masks on the least area."""
    if not any(sample.missed_plaque.any() for sample in samples):
        raise ValueError("The masks mark too little plaque to set a threshold; add photos that show some.")
    errors = np.mean([sample.false_plaque + sample.missed_plaque for sample in samples], axis=0)
    return _settings(_best(errors, Settings()), samples)


def recalibrate(photo: Photo, corrections: Sequence[Correction], settings: Settings) -> Settings:
    """Settings under which the rest of a series is classified as the reviewer classified this photo.

    The corrected regions are few, so together they weigh as much as all that the reviewer left alone.
    """
    before = segment_photo(photo, settings, Context(declared=True))
    if not isinstance(before, Segmentation):
        raise ValueError(f"This photo cannot calibrate others: {before.reason}")
    found, truth = before.labels(), correct(before, corrections, size_of(photo.rgb)).labels()
    on_tooth = (found != Label.BACKGROUND) & (truth != Label.BACKGROUND)
    errors = np.zeros(len(_THRESHOLDS))
    for part in (on_tooth & (found != truth), on_tooth & (found == truth)):
        if not part.any():
            return settings
        clean, plaque = part & (truth == Label.CLEAN_TOOTH), part & (truth == Label.PLAQUE)
        errors += np.add(*_errors_px(before.evidence, clean, plaque)) / part.sum()
    return settings.model_copy(update={"divergence_threshold": _best(errors, settings)})


def _errors_px(evidence: Floats, clean: Mask, plaque: Mask) -> tuple[Doubles, Doubles]:
    """At each threshold: the clean pixels that it would call plaque, and the plaque that it would miss."""
    false_px, found_px = (_count_over(evidence[mask], np.sqrt(_THRESHOLDS)) for mask in (clean, plaque))
    return false_px, plaque.sum() - found_px


def _count_over(values: Floats, thresholds: Doubles) -> Doubles:
    return (values.size - np.searchsorted(np.sort(values), thresholds, side="right")).astype(float)


def _nearest(settings: Settings) -> int:
    return int(np.abs(_THRESHOLDS - settings.divergence_threshold).argmin())


def _best(errors: Doubles, current: Settings) -> float:
    """Of thresholds that do equally well, the one nearest the current one."""
    best = np.flatnonzero(errors <= errors.min() + 1e-4)
    return float(_THRESHOLDS[best[np.abs(best - _nearest(current)).argmin()]])


def _settings(threshold: float, samples: Sequence[Sample]) -> Settings:
    red_to_green = np.percentile([sample.enamel_red_to_green for sample in samples], 90)
    return Settings(divergence_threshold=float(threshold), enamel_red_to_green=round(float(red_to_green), 2))
