"""Sets a camera's threshold: from clean teeth, or from graders' masks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.findings import Skip
from pipelines.images import Context, Photo
from pipelines.plaque.arrays import Bytes, Doubles, Label, resize_labels, size_of
from pipelines.plaque.measure.thresholds import THRESHOLDS, best_index, count_over, errors_px, nearest_index
from pipelines.plaque.segment.segmentation import MOST_NETWORK_SUPPORT, Segmentation
from pipelines.plaque.settings import Settings
from pipelines.plaque.stages import segment_photo

_CLEAN_PERCENTILE = 99.5
_LEAST_DIVERGENCES = (np.sqrt(THRESHOLDS) - MOST_NETWORK_SUPPORT) ** 2  # that can be plaque, under each
_ANY_ENAMEL = Settings(enamel_red_to_green=10)  # its colour is what calibration is to find
_DEFAULT_THRESHOLD = Settings().divergence_threshold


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
    false_px, missed_px = errors_px(segmentation.evidence, clean, plaque)
    return Sample(
        enamel_red_to_green=segmentation.enamel.red_to_green,
        clean_at_risk=count_over(segmentation.divergence[clean], _LEAST_DIVERGENCES) / max(clean.sum(), 1),
        false_plaque=false_px / np.count_nonzero(truth),
        missed_plaque=missed_px / np.count_nonzero(truth),
    )


def calibrate_on_clean_teeth(samples: Sequence[Sample]) -> Settings:
    """The paper's way: no divergence below a percentile of that on clean teeth is plaque."""
    over = np.mean([sample.clean_at_risk for sample in samples], axis=0)
    enough = THRESHOLDS[over <= 1 - _CLEAN_PERCENTILE / 100]
    if (
        not enough.size
        or np.mean([sample.false_plaque[nearest_index(_DEFAULT_THRESHOLD)] for sample in samples]) > 0.05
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
    return _settings(THRESHOLDS[best_index(errors, _DEFAULT_THRESHOLD)], samples)


def _settings(threshold: float, samples: Sequence[Sample]) -> Settings:
    red_to_green = np.percentile([sample.enamel_red_to_green for sample in samples], 90)
    return Settings(divergence_threshold=float(threshold), enamel_red_to_green=round(float(red_to_green), 2))
