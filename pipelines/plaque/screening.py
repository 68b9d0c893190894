"""Decides which pictures are not ours, and which of ours cannot give a number to trust."""

import cv2
import numpy as np

from pipelines.findings import Skip
from pipelines.plaque.arrays import Bytes, Floats, blur, percent_of, seams
from pipelines.plaque.glints import has_violet_glints
from pipelines.plaque.network.model import Scene
from pipelines.plaque.recognition import Recognition
from pipelines.plaque.segmentation import Segmentation

NO_TOOTH = "No natural tooth is in view; retake the photo with one in the middle."
NO_ENAMEL = (
    "No clean natural enamel is in view to compare with; if these teeth are wholly under deposit,"
    " grade them by eye, and otherwise calibrate this camera."
)
TOO_DARK = "The photo is too dark to measure; retake it closer, or with more exposure."
TOO_BRIGHT = "The teeth are overexposed, which hides their colour; retake the photo with less exposure."
BLURRED = "The photo is too blurred to measure; hold the camera still, focus and retake it."
UNCLEAR_TEETH = "The teeth cannot be told from their surroundings; retake the photo closer, in a dim room."
UNCLEAR_PLAQUE = "Plaque cannot be told from enamel here; retake the photo in a dim room, or grade it by eye."
_NOT_TEETH = "This is not a fluorescence photo of teeth; send one to get a plaque score."
_WHITE_LIGHT = (
    "This looks like a white-light photo, in which plaque does not show; send a fluorescence photo."
)
_TOO_SMALL = "This picture is too small or narrow to be a photo of teeth; send the camera's original."
_GREY = "This picture has no colour, so plaque cannot show; send a colour fluorescence photo."

_LEAST_SIDE_PX = 120
_MOST_ELONGATED = 4
_LEAST_TOOTH_SHARE = 0.02  # of the photo
_LEAST_LEVEL = 25  # of 255
_MOST_CLIPPED_PERCENT = 30  # of the tooth area
_MOST_BLUR_PX = 9.0  # at the working scale
_SURE = 3.0  # a logit
_LEAST_SURE_PERCENT = 55  # of all that may be tooth
_MOST_DISPUTED_PERCENT = 35  # of the tooth area


def skip_by_format(rgb: Bytes) -> Skip | None:
    short_px, long_px = sorted(rgb.shape[:2])
    if short_px < _LEAST_SIDE_PX or long_px > _MOST_ELONGATED * short_px:
        return Skip(_TOO_SMALL)
    sample = rgb[:: short_px // 60, :: short_px // 60]
    return Skip(_GREY) if np.ptp(sample, axis=-1).max() <= 2 else None


def skip_by_scene(recognition: Recognition, *, declared: bool) -> Skip | None:
    """White light would score a false 0%, so the network must be sure, or have other signs on its side.

    A declared fluorescence camera is such a sign, but no proof: many take white-light photos too.
    """
    fluorescence, white_light, other = (recognition.scene[scene] for scene in Scene)
    if fluorescence >= (0.5 if declared else 0.75):
        return None
    if other > white_light:
        return Skip(_NOT_TEETH)
    if fluorescence >= 0.5 and _has_green_teeth(recognition):
        return None
    return None if fluorescence >= 0.1 and has_violet_glints(recognition.rgb) else Skip(_WHITE_LIGHT)


def _has_green_teeth(recognition: Recognition) -> bool:
    """Under white light they are yellowish, or bluish."""
    teeth = recognition.rgb[recognition.tooth > 0]
    return bool(2 * np.count_nonzero(teeth.argmax(axis=-1) == 1) > len(teeth))


def flaw(recognition: Recognition) -> str | None:
    """Why this fluorescence photo cannot be measured."""
    tooth = recognition.tooth > 0
    if np.percentile(recognition.rgb[::4, ::4, :2].max(axis=-1), 98) < _LEAST_LEVEL:
        return TOO_DARK
    if (tooth & (recognition.core > 0)).mean() < _LEAST_TOOTH_SHARE:
        return NO_TOOTH
    red, green = recognition.rgb[..., 0], recognition.rgb[..., 1]
    clipped = (np.maximum(red, green) >= 250) & (green > 180)  # with little green, clipped red is still red
    if percent_of(clipped, tooth) > _MOST_CLIPPED_PERCENT:
        return TOO_BRIGHT
    if blur_px(recognition) > _MOST_BLUR_PX:
        return BLURRED
    sure_percent = percent_of(recognition.tooth > _SURE, recognition.tooth > -_SURE)
    return UNCLEAR_TEETH if sure_percent < _LEAST_SURE_PERCENT else None


def doubt(segmentation: Segmentation) -> str | None:
    """Colour and the network judge plaque by different means. Where they part widely, one is misled."""
    tooth = segmentation.tooth_score > 0
    if not tooth.any():
        return NO_TOOTH
    plaque = segmentation.plaque_score > 0
    disputed_percent = percent_of(plaque != (segmentation.recognition.plaque > 0), tooth)
    # A thin coat over nearly everything misleads the network, which then holds the result down.
    reddish_percent = percent_of(segmentation.delta_r_percent > 20, tooth)
    thin_coat = reddish_percent > max(80, percent_of(plaque, tooth) + 10)
    return UNCLEAR_PLAQUE if thin_coat or disputed_percent > _MOST_DISPUTED_PERCENT else None


def blur_px(recognition: Recognition) -> float:
    """The Gaussian blur of the teeth's sharpest outlines, from how much a known further blur flattens them.

    An edge blurred by s has a slope in proportion to 1/s, and blurs add as squares.
    """
    brightness = recognition.rgb[..., :2].sum(axis=-1, dtype=np.float32)
    outline = seams((recognition.tooth > 0).view(np.uint8))
    if not outline.any():
        return 0.0
    fine, coarse = (np.percentile(_slope(blur(brightness, sigma))[outline], 90) for sigma in (1.5, 8))
    flattening = max(float(fine / (coarse + 1e-6)) ** 2, 1.01)
    return float(max((8**2 - flattening * 1.5**2) / (flattening - 1), 0) ** 0.5)


def _slope(image: Floats) -> Floats:
    return np.asarray(cv2.magnitude(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)))
