"""The slow stages: from a photo to its segmentation, or to the reason that it has none."""

from dataclasses import replace

import numpy as np

from pipelines.findings import Findings, Skip
from pipelines.images import Context, Photo
from pipelines.plaque.measure import screening
from pipelines.plaque.report import report_refusal
from pipelines.plaque.segment import light
from pipelines.plaque.segment.recognition import recognise
from pipelines.plaque.segment.segmentation import Segmentation, outline_teeth, segment
from pipelines.plaque.settings import Settings


def segment_photo(photo: Photo, settings: Settings, context: Context) -> Segmentation | Findings | Skip:
    """Findings here are a refusal."""
    if skip := light.skip_by_format(photo.rgb):
        return skip
    recognition = recognise(photo.rgb)
    if skip := light.skip_by_light(recognition, context):
        return skip
    if flaw := screening.flaw(recognition):
        return report_refusal(flaw, recognition.rgb, settings, context)
    segmentation = segment(recognition, settings.divergence_threshold)
    if doubt := screening.doubt(segmentation, settings.enamel_red_to_green):
        return report_refusal(doubt, recognition.rgb, settings, context)
    return segmentation


def best_outlines(photo: Photo, settings: Settings) -> Segmentation:
    """Whatever screening says, for a reviewer to start from. Under white light, no plaque is guessed."""
    recognition = recognise(photo.rgb, finely=True)
    segmentation = segment(recognition, settings.divergence_threshold)
    if light.may_be_fluorescence(recognition):
        return segmentation
    nothing = np.zeros_like(segmentation.evidence)
    return replace(segmentation, tooth_score=outline_teeth(recognition), evidence=nothing)
