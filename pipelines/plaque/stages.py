"""The stages that run the network: from a photo to its segmentation, or to the reason that it has none."""

from pipelines.findings import Findings, Skip
from pipelines.images import Context, Photo
from pipelines.plaque.measure import screening
from pipelines.plaque.report import report_refusal
from pipelines.plaque.segment import light
from pipelines.plaque.segment.inference import recognise
from pipelines.plaque.segment.segmentation import Segmentation, segment
from pipelines.plaque.settings import Settings


def segment_photo(photo: Photo, settings: Settings, context: Context) -> Segmentation | Findings | Skip:
    """Findings here are a refusal."""
    if skip := light.skip_by_format(photo.rgb):
        return skip
    recognition = recognise(photo.rgb)
    if skip := light.skip_by_light(recognition, context):
        return skip
    if flaw := screening.flaw(recognition):
        return report_refusal(flaw, recognition, settings, context)
    segmentation = segment(recognition, settings.divergence_threshold)
    if doubt := screening.doubt(segmentation, settings.enamel_red_to_green):
        return report_refusal(doubt, recognition, settings, context)
    return segmentation
