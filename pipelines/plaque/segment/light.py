"""The three answers about a photo's light: fluorescence, not ours, or unsure."""

import numpy as np

from pipelines.findings import UNSURE_LIGHT, Skip
from pipelines.images import Context
from pipelines.plaque.arrays import Bytes
from pipelines.plaque.segment.network.outputs import Scene
from pipelines.plaque.segment.recognition import Recognition

_NOT_TEETH = (
    "This is not a fluorescence photo of teeth in their true colours; send one to get a plaque score."
)
_WHITE_LIGHT = (
    "This looks like a white-light photo, in which plaque does not show; send a fluorescence photo."
)
_TOO_SMALL = "This picture is too small or narrow to be a photo of teeth; send the camera's original."
_GREY = "This picture has no colour, so plaque cannot show; send a colour fluorescence photo."

_LEAST_SIDE_PX = 120
_MOST_ELONGATED = 4
# The network's probability of fluorescence. Between these two, it is unsure.
_POSSIBLE, _SURE = 0.45, 0.8


def skip_by_format(rgb: Bytes) -> Skip | None:
    short_px, long_px = sorted(rgb.shape[:2])
    if short_px < _LEAST_SIDE_PX or long_px > _MOST_ELONGATED * short_px:
        return Skip(_TOO_SMALL)
    sample = rgb[:: short_px // 60, :: short_px // 60]
    return Skip(_GREY) if np.ptp(sample, axis=-1).max() <= 2 else None


def skip_by_light(recognition: Recognition, context: Context) -> Skip | None:
    """A profile or a header settles a doubt, and no more: many fluorescence cameras take white light too."""
    scene = recognition.prediction.scene
    if not may_be_fluorescence(recognition):
        return Skip(_NOT_TEETH if scene[Scene.OTHER] > scene[Scene.WHITE_LIGHT] else _WHITE_LIGHT)
    is_sure = is_surely_fluorescence(recognition)
    if context.light == "white":
        return Skip(UNSURE_LIGHT if is_sure else _WHITE_LIGHT)
    return None if is_sure or context.light or context.declared else Skip(UNSURE_LIGHT)


def may_be_fluorescence(recognition: Recognition) -> bool:
    return recognition.prediction.scene[Scene.FLUORESCENCE] >= _POSSIBLE


def is_surely_fluorescence(recognition: Recognition) -> bool:
    return recognition.prediction.scene[Scene.FLUORESCENCE] >= _SURE
