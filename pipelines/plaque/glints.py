"""Reflections of the violet lamp on wet surfaces."""

import numpy as np
from numpy.typing import NDArray

from pipelines.plaque.arrays import Bytes, Floats, Mask, blur
from pipelines.plaque.enamel import Enamel

_VIVID_LEVELS = (
    55  # of blue over red and green: burned-in text is bluer than this, and most of a glint is not
)


def find_glints(rgb: Bytes, enamel: Enamel) -> Mask:
    """Those strong enough to hide the colour of the tooth beneath."""
    green, blue = (rgb[..., channel].astype(np.float32) for channel in (1, 2))
    violet = (blue - enamel.blue_to_green * green) / enamel.green_level
    return np.asarray((violet > 0.12) & (_above_surroundings(violet) > 0.1))


def has_violet_glints(rgb: Bytes) -> bool:
    """Under white light, glints are white: they add as much green as blue, whatever the white balance."""
    red, green, blue = (blur(rgb[..., channel], 1) for channel in range(3))
    blueness = blue - np.maximum(red, green)
    violet = (np.minimum(_above_surroundings(blue - green), blueness) > 12) & (red > green)
    return bool(violet.mean() > 0.0005 and np.median(blueness[violet]) < _VIVID_LEVELS)


def _above_surroundings(channel: NDArray[np.floating]) -> Floats:
    return np.asarray(channel - blur(channel, 8), np.float32)
