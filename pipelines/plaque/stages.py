"""The slow stages: from a photo to its segmentation, or to the reason that it has none."""

from pipelines.findings import Findings, Skip
from pipelines.images import Context, Photo
from pipelines.plaque import screening
from pipelines.plaque.enamel import find_enamel
from pipelines.plaque.recognition import recognise, with_red_gain
from pipelines.plaque.report import report_refusal
from pipelines.plaque.segmentation import Segmentation, segment
from pipelines.plaque.settings import Settings

_NEGLIGIBLE_GAIN = 0.02


def segment_photo(photo: Photo, settings: Settings, context: Context) -> Segmentation | Findings | Skip:
    """Findings here are a refusal."""
    if skip := screening.skip_by_format(photo.rgb):
        return skip
    recognition = recognise(photo.rgb)
    if skip := screening.skip_by_scene(recognition, declared=context.declared):
        return skip
    if flaw := screening.flaw(recognition):
        return report_refusal(flaw, recognition.rgb, settings, context)
    enamel = find_enamel(recognition, settings.enamel_red_to_green)
    if enamel and screening.has_false_colours(recognition, enamel):
        return report_refusal(screening.FALSE_COLOURS, recognition.rgb, settings, context)
    if enamel and abs(enamel.red_gain - 1) > _NEGLIGIBLE_GAIN:
        recognition = with_red_gain(recognition, enamel.red_gain)
        enamel = find_enamel(recognition, settings.enamel_red_to_green)
    if enamel is None:
        return report_refusal(screening.NO_ENAMEL, recognition.rgb, settings, context)
    segmentation = segment(recognition, enamel, settings.divergence_threshold)
    if doubt := screening.doubt(segmentation):
        return report_refusal(doubt, recognition.rgb, settings, context)
    return segmentation
