"""Reflections of the violet lamp on wet surfaces."""

import numpy as np

from pipelines.plaque.arrays import Bytes, Mask, blur
from pipelines.plaque.segment.enamel import Enamel


def find_glints(rgb: Bytes, enamel: Enamel) -> Mask:
    """Those strong enough to hide the colour of the tooth beneath."""
    green, blue = (rgb[..., channel].astype(np.float32) for channel in (1, 2))
    violet = (blue - enamel.blue_to_green * green) / enamel.green_level
    return np.asarray((violet > 0.12) & (violet - blur(violet, 8) > 0.1))
