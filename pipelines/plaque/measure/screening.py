"""Decides which fluorescence photos cannot give a number to trust."""

import cv2
import numpy as np

from pipelines.plaque.arrays import Floats, blur, distance_to, percent_of, seams
from pipelines.plaque.measure.draft import Draft
from pipelines.plaque.segment.recognition import Recognition
from pipelines.plaque.segment.segmentation import Segmentation, with_threshold
from pipelines.plaque.settings import Settings

NO_TOOTH = "No natural tooth is in view; retake the photo with one in the middle."
NO_ENAMEL = (
    "No clean natural enamel is in view to compare with; if these teeth are wholly under deposit,"
    " grade them by hand, and otherwise calibrate this camera."
)
TOO_DARK = "The photo is too dark to measure; retake it closer, or with more exposure."
TOO_BRIGHT = "The teeth are overexposed, which hides their colour; retake the photo with less exposure."
BLURRED = "The photo is too blurred to measure; hold the camera still, focus and retake it."
UNCLEAR_TEETH = "The teeth cannot be told from their surroundings; retake the photo closer, in a dim room."
FALSE_COLOURS = "Glints or false colours hide much of the teeth; dry them, and check the white balance."
UNCLEAR_PLAQUE = (
    "Plaque cannot be told from enamel here; retake the photo in a dim room, or grade it by hand."
)

_LEAST_TOOTH_SHARE = 0.02  # of the photo
_LEAST_LEVEL = 25  # of 255
_MOST_CLIPPED_PERCENT = 30  # of the tooth area
_MOST_BLUR_PX = 9.0  # at the working scale
_SURE = 1.5  # a logit
_LEAST_SURE_PERCENT = 55  # of all that may be tooth
_LEAST_ENAMEL_SHARE = 0.02  # of the tooth area
_REDDEST_ENAMEL = 1.4  # red over green, on a camera that is not calibrated
_CAMERA_TOLERANCE = 0.18  # from a camera's calibration to its reddest clean enamel
_MOST_GLINT_PERCENT = 15  # of the tooth area
_MOST_DISPUTED_PERCENT = 16  # of the tooth area
_MOST_MOVED_PERCENT = 35  # the same, under a threshold that people chose
_CLEARLY = 1.5  # times the threshold; the glow beside a deposit stays under it
_USUAL_THRESHOLD = Settings().divergence_threshold


def flaw(recognition: Recognition) -> str | None:
    """Of the picture itself."""
    tooth = recognition.tooth > 0
    sample = recognition.rgb[::4, ::4][recognition.picture[::4, ::4]]
    if np.percentile(sample[:, :2].max(axis=-1), 98) < _LEAST_LEVEL:
        return TOO_DARK
    if (tooth & (recognition.core > 0))[recognition.picture].mean() < _LEAST_TOOTH_SHARE:
        return NO_TOOTH
    if percent_of(recognition.rgb[..., 1] >= 250, tooth) > _MOST_CLIPPED_PERCENT:
        return TOO_BRIGHT
    if blur_px(recognition) > _MOST_BLUR_PX:
        return BLURRED
    sure_percent = percent_of(recognition.tooth > _SURE, recognition.tooth > -_SURE)
    return UNCLEAR_TEETH if sure_percent < _LEAST_SURE_PERCENT else None


def doubt(segmentation: Segmentation, calibrated_red_to_green: float | None) -> str | None:
    """Of the plaque that was found in it."""
    tooth, enamel = segmentation.tooth_score > 0, segmentation.enamel
    if not tooth.any():
        return NO_TOOTH
    # A tooth under an even coat of plaque must not be its own reference.
    reddest = (
        _REDDEST_ENAMEL if calibrated_red_to_green is None else calibrated_red_to_green + _CAMERA_TOLERANCE
    )
    if enamel.share < _LEAST_ENAMEL_SHARE or enamel.red_to_green > reddest:
        return NO_ENAMEL
    # Balancing a camera that passes no blue amplifies its noise, until glints seem to be everywhere.
    if percent_of(~tooth, segmentation.recognition.tooth > 0) > _MOST_GLINT_PERCENT:
        return FALSE_COLOURS
    own = _disputed_percent(segmentation)
    if own <= _MOST_DISPUTED_PERCENT:
        return None
    usual = _disputed_percent(with_threshold(segmentation, _USUAL_THRESHOLD))
    return UNCLEAR_PLAQUE if own > _MOST_MOVED_PERCENT or usual > _MOST_DISPUTED_PERCENT else None


def _disputed_percent(segmentation: Segmentation) -> float:
    """Colour and the network judge by different means. Where either is widely overruled, one is misled."""
    plaque = segmentation.plaque_score > 0
    missed = ~plaque & (segmentation.divergence > _CLEARLY * segmentation.threshold)
    return percent_of(
        missed | (plaque != (segmentation.recognition.plaque > 0)), segmentation.tooth_score > 0
    )


def lack_of_teeth(draft: Draft) -> str | None:
    """Whether there is nothing to measure, or only the crumbs of teeth that were flipped to background."""
    dentition = draft.dentition
    is_bare = not draft.labels.any() or (dentition.identities and not dentition.masks(draft.tooth))
    return NO_TOOTH if is_bare else None


def blur_px(recognition: Recognition) -> float:
    """The Gaussian blur of the teeth's sharpest outlines, from how much a known further blur flattens them.

    An edge blurred by s has a slope in proportion to 1/s, and blurs add as squares.
    """
    brightness = recognition.rgb[..., :2].sum(axis=-1, dtype=np.float32)
    outline = distance_to(seams((recognition.tooth > 0).view(np.uint8))) < 5  # the real edge is near ours
    outline &= distance_to(~recognition.picture) > _MOST_BLUR_PX  # a frame is sharp, even on a blurred photo
    if not outline.any():
        return 0.0
    fine, coarse = (np.percentile(_slope(blur(brightness, sigma))[outline], 97) for sigma in (1.5, 8))
    flattening = max(float(fine / (coarse + 1e-6)) ** 2, 1.01)
    return float(max((8**2 - flattening * 1.5**2) / (flattening - 1), 0) ** 0.5)


def _slope(image: Floats) -> Floats:
    return np.asarray(cv2.magnitude(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)))
