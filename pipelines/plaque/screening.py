"""Decides which pictures are not ours, and which of ours cannot give a number to trust."""

import cv2
import numpy as np

from pipelines.findings import Skip
from pipelines.plaque.arrays import Bytes, Floats, Mask, blur, distance_to, percent_of, seams
from pipelines.plaque.correction import Draft
from pipelines.plaque.enamel import Enamel
from pipelines.plaque.frames import without_frame
from pipelines.plaque.glints import find_glints, has_violet_glints
from pipelines.plaque.grades import GRADES, grade_of
from pipelines.plaque.network.model import Scene
from pipelines.plaque.recognition import Recognition
from pipelines.plaque.segmentation import Segmentation

NO_TOOTH = "No natural tooth is in view; retake the photo with one in the middle."
NO_CENTRAL_TOOTH = (
    "No natural tooth could be outlined in the middle of the photo; if the named tooth is not a crown"
    " or missing, retake the photo with it in the middle."
)
NO_ENAMEL = (
    "No clean natural enamel is in view to compare with; if these teeth are wholly under deposit,"
    " grade them by eye, and otherwise calibrate this camera."
)
TOO_DARK = "The photo is too dark to measure; retake it closer, or with more exposure."
TOO_BRIGHT = "The teeth are overexposed, which hides their colour; retake the photo with less exposure."
BLURRED = "The photo is too blurred to measure; hold the camera still, focus and retake it."
UNCLEAR_TEETH = "The teeth cannot be told from their surroundings; retake the photo closer, in a dim room."
UNCLEAR_PLAQUE = "Plaque cannot be told from enamel here; retake the photo in a dim room, or grade it by eye."
THIN_COAT = (
    "Much of the teeth is faintly red, from a thin coat of plaque or from room light;"
    " retake the photo in a dim room, or grade it by eye."
)
FALSE_COLOURS = (
    "The colours are not those of fluorescing teeth; check the camera's white balance,"
    " and that its software has not swapped red and blue."
)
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
_UNSURE = -2.0  # a logit
_MOST_UNSURE_CLEAN_PERCENT = 28  # of the tooth area
_MOST_REDDISH_CLEAN_PERCENT = 10  # of the tooth area; the glow of a real deposit reaches 7
_CLEARLY_GREEN = 0.9  # red or blue over green; white balance alone leaves teeth above this
_BLUE_TINT = 0.2  # of the green of clean enamel
_MOST_GLINT_PERCENT = 15  # of the tooth area
_COAT_DELTA_R = 20
_TINGE_DELTA_R = 14


def skip_by_format(rgb: Bytes) -> Skip | None:
    short_px, long_px = sorted(rgb.shape[:2])
    if short_px < _LEAST_SIDE_PX or long_px > _MOST_ELONGATED * short_px:
        return Skip(_TOO_SMALL)
    sample = rgb[:: short_px // 60, :: short_px // 60]
    return Skip(_GREY) if np.ptp(sample, axis=-1).max() <= 2 else None


def skip_by_scene(recognition: Recognition, *, declared: bool) -> Skip | None:
    """White light would score a false 0%, so the network must be sure, or have other signs on its side.

    A declared fluorescence camera is no such sign by itself: many take white-light photos too.
    """
    fluorescence, white_light, other = (recognition.scene[scene] for scene in Scene)
    if fluorescence >= 0.75:
        return None
    if other > white_light:
        return None if declared and fluorescence >= 0.5 else Skip(_NOT_TEETH)
    red, green, blue = recognition.rgb[recognition.tooth > 0].T
    # Under white light teeth are yellowish, or else a balance has made them bluish and their glints violet.
    bluish = not _mostly(blue < _CLEARLY_GREEN * green)
    greenish = not bluish and _mostly(red < green)
    if fluorescence >= 0.5 and greenish and (declared or _mostly(red < _CLEARLY_GREEN * green)):
        return None
    plausible = greenish or (fluorescence >= 0.5 and not bluish) or _lacks_teeth(recognition)
    view = without_frame(recognition.rgb, recognition.picture)
    return None if fluorescence >= 0.1 and plausible and has_violet_glints(view) else Skip(_WHITE_LIGHT)


def _mostly(holds: Mask) -> bool:
    return bool(2 * np.count_nonzero(holds) > holds.size)


def _lacks_teeth(recognition: Recognition) -> bool:
    cores = (recognition.tooth > 0) & (recognition.core > 0)
    return bool(cores[recognition.picture].mean() < _LEAST_TOOTH_SHARE)


def flaw(recognition: Recognition) -> str | None:
    """Why this fluorescence photo cannot be measured."""
    tooth = recognition.tooth > 0
    sample = recognition.rgb[::4, ::4][recognition.picture[::4, ::4]]
    if np.percentile(sample[:, :2].max(axis=-1), 98) < _LEAST_LEVEL:
        return TOO_DARK
    if _lacks_teeth(recognition):
        return NO_TOOTH
    red, green = recognition.rgb[..., 0], recognition.rgb[..., 1]
    clipped = (np.maximum(red, green) >= 250) & (green > 180)  # with little green, clipped red is still red
    if percent_of(clipped, tooth) > _MOST_CLIPPED_PERCENT:
        return TOO_BRIGHT
    if blur_px(recognition) > _MOST_BLUR_PX:
        return BLURRED
    sure_percent = percent_of(recognition.tooth > _SURE, recognition.tooth > -_SURE)
    return UNCLEAR_TEETH if sure_percent < _LEAST_SURE_PERCENT else None


def has_false_colours(recognition: Recognition, enamel: Enamel) -> bool:
    """Blue is the lamp's own light, so it follows green all over the teeth, and no deposit adds to it."""
    red, green, blue = (
        blur(recognition.rgb[::2, ::2, channel], 1) / enamel.green_level for channel in range(3)
    )
    extra_red, extra_blue = red - enamel.red_to_green * green, blue - enamel.blue_to_green * green
    tooth = recognition.tooth[::2, ::2] > 0
    # Balancing a camera that passes no blue amplifies its noise, until glints seem to be everywhere.
    if percent_of(find_glints(recognition.rgb[::2, ::2], enamel), tooth) > _MOST_GLINT_PERCENT:
        return True
    # With red and blue swapped, the gum turns blue along with the plaque. A filling leaves it red.
    gum = (recognition.gum[::2, ::2] > 0) & ~tooth
    blue_gum = gum.any() and np.median((extra_blue - extra_red)[gum]) > 0.03
    return bool(blue_gum and percent_of(extra_blue - extra_red > _BLUE_TINT, tooth) > 1)


def doubt(segmentation: Segmentation) -> str | None:
    """Colour and the network judge plaque by different means. Where they part widely, one is misled."""
    tooth = segmentation.tooth_score > 0
    if not tooth.any():
        return NO_TOOTH
    plaque = segmentation.plaque_score > 0
    disputed_percent = percent_of(plaque != (segmentation.recognition.plaque > 0), tooth)
    # A thin coat over nearly everything misleads the network, which then holds the result down.
    reddish_percent = percent_of(segmentation.delta_r_percent > _COAT_DELTA_R, tooth)
    coated = reddish_percent > max(80, percent_of(plaque, tooth) + 10)
    if coated or disputed_percent > _MOST_DISPUTED_PERCENT:
        return UNCLEAR_PLAQUE
    return THIN_COAT if _misses_thin_coat(segmentation, tooth, plaque & tooth) else None


def lack_of_teeth(draft: Draft) -> str | None:
    """Whether there is nothing to measure, or only the crumbs of teeth that were flipped to background."""
    dentition = draft.dentition
    left = dentition.masks(draft.tooth)
    if not draft.labels.any() or (dentition.identities and not left):
        return NO_TOOTH
    return NO_CENTRAL_TOOTH if dentition.named and dentition.central not in left else None


def _misses_thin_coat(segmentation: Segmentation, tooth: Mask, plaque: Mask) -> bool:
    """Whether much of what was counted as clean looks coated too. At the top grade, that changes nothing."""
    recognition, enamel = segmentation.recognition, segmentation.enamel
    bqi, clean = percent_of(plaque, tooth), tooth & ~plaque
    if grade_of(bqi) == GRADES[-1]:
        return False
    delta_r = segmentation.delta_r_percent * enamel.red_gain
    well_lit = recognition.rgb[..., 1] > 0.7 * enamel.green_level  # stain and shadow are reddish too
    # The network takes an even coat on a whole tooth for room light.
    if percent_of(clean & well_lit & (delta_r > _COAT_DELTA_R), tooth) > _MOST_REDDISH_CLEAN_PERCENT:
        return True
    # A coat that has become the reference leaves no redness to see, but the network is uneasy.
    if percent_of(clean & (recognition.plaque > _UNSURE), tooth) > _MOST_UNSURE_CLEAN_PERCENT:
        return True
    # A wide deposit that barely passes the threshold goes on below it.
    wide_and_faint = bqi > 25 and np.median(delta_r[plaque]) < 2 * _COAT_DELTA_R
    return bool(wide_and_faint and percent_of(delta_r > _TINGE_DELTA_R, clean) > 25)


def blur_px(recognition: Recognition) -> float:
    """The Gaussian blur of the teeth's sharpest outlines, from how much a known further blur flattens them.

    An edge blurred by s has a slope in proportion to 1/s, and blurs add as squares.
    """
    brightness = recognition.rgb[..., :2].sum(axis=-1, dtype=np.float32)
    outline = seams((recognition.tooth > 0).view(np.uint8))
    outline &= distance_to(~recognition.picture) > _MOST_BLUR_PX  # a frame is sharp, even on a blurred photo
    if not outline.any():
        return 0.0
    fine, coarse = (np.percentile(_slope(blur(brightness, sigma))[outline], 90) for sigma in (1.5, 8))
    flattening = max(float(fine / (coarse + 1e-6)) ** 2, 1.01)
    return float(max((8**2 - flattening * 1.5**2) / (flattening - 1), 0) ** 0.5)


def _slope(image: Floats) -> Floats:
    return np.asarray(cv2.magnitude(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)))
