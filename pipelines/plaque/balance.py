"""Takes the camera's colour and the gum's red out of a photo, which leaves the red of plaque."""

from dataclasses import dataclass

import numpy as np

from pipelines.plaque.arrays import Floats, Mask, blur
from pipelines.plaque.enamel import Enamel
from pipelines.plaque.recognition import Recognition

DARKEST = 0.15  # of clean enamel's level: a floor under every ratio, or noise in shadow would read as colour
_TISSUE_REACH_PX = 16


@dataclass(frozen=True)
class Channels:
    """The paper's two channels. They are equal wherever there is no plaque, and about 1 on clean enamel."""

    intensity: Floats
    green: Floats
    delta_r_percent: Floats  # 100 × (red/green − red/green of clean enamel)


def balance(recognition: Recognition, enamel: Enamel) -> Channels:
    """Red is balanced by subtraction, not by a gain: some cameras show no red at all on enamel.

    Blue is left out of the intensity, as it is mostly the lamp's own light.
    """
    red, green = (blur(recognition.rgb[..., channel], 1) / enamel.green_level for channel in (0, 1))
    extra_red = red - enamel.red_to_green * green
    plaque_red = extra_red - _red_from_tissue(extra_red, green, recognition.tooth < -2)
    return Channels(green + plaque_red / 2, green, 100 * extra_red / np.maximum(green, DARKEST))


def find_glints(recognition: Recognition, enamel: Enamel) -> Mask:
    """Small spots of the lamp's violet light, which hide the surface beneath."""
    green, blue = (recognition.rgb[..., channel].astype(np.float32) for channel in (1, 2))
    violet = (blue - enamel.blue_to_green * green) / enamel.green_level
    return np.asarray((violet > 0.12) & (violet - blur(violet, 8) > 0.1))


def _red_from_tissue(extra_red: Floats, green: Floats, tissue: Mask) -> Floats:
    """The red that a pixel would have as a mere mix of enamel and the soft tissue nearby.

    Its green says how much of each there is. Such mixing makes the red rim at the gum's edge.
    """
    weight = blur(tissue, _TISSUE_REACH_PX) + 0.02  # far from any tissue, both averages fade to 0
    tissue_red, tissue_green = (
        blur(channel * tissue, _TISSUE_REACH_PX) / weight for channel in (extra_red, green)
    )
    tissue_share = ((1 - green) / np.maximum(1 - tissue_green, DARKEST)).clip(0, 1)
    return np.asarray(tissue_share * np.maximum(tissue_red, 0), np.float32)
