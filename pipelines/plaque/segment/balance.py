"""Takes the camera's colour, stray light and the gum's red out of a photo, which leaves the red of plaque."""

from dataclasses import dataclass

import numpy as np

from pipelines.plaque.arrays import Floats, Mask, blur
from pipelines.plaque.segment.enamel import Enamel
from pipelines.plaque.segment.recognition import Recognition

# Levels here are relative to the green of clean enamel.
_DARKEST = 0.15  # a floor under every ratio, or noise in shadow would read as colour
_MOST_STRAY_RED = 0.14
_STRAY_REACH_PX = 40
_TISSUE_REACH_PX = 16


@dataclass(frozen=True)
class Channels:
    """The paper's two channels. They are equal wherever there is no plaque, and about 1 on clean enamel."""

    intensity: Floats
    green: Floats
    delta_r_percent: Floats  # 100 × (red/green − red/green of clean enamel)


def balance(recognition: Recognition, enamel: Enamel) -> Channels:
    """Enamel's red is subtracted, not divided out: some cameras show no red at all on enamel.

    Blue is left out of the intensity, as it is mostly the lamp's own light.
    """
    red, green = (blur(recognition.rgb[..., channel], 1) / enamel.green_level for channel in (0, 1))
    red_as_taken = red - enamel.red_to_green * green
    extra_red = enamel.red_gain * red_as_taken
    on_tooth = extra_red - _red_from_tissue(extra_red, green, recognition.picture & (recognition.tooth < -2))
    plaque_red = on_tooth - _stray_red(on_tooth, recognition)
    return Channels(green + plaque_red / 2, green, 100 * red_as_taken / np.maximum(green, _DARKEST))


def _red_from_tissue(extra_red: Floats, green: Floats, tissue: Mask) -> Floats:
    """The red that a pixel would have as a mere mix of enamel and the soft tissue nearby.

    Its green says how much of each there is. Such mixing makes the red rim at the gum's edge.
    """
    tissue_red, tissue_green = (_nearby(channel, tissue, _TISSUE_REACH_PX) for channel in (extra_red, green))
    tissue_share = ((1 - green) / np.maximum(1 - tissue_green, _DARKEST)).clip(0, 1)
    return np.asarray(tissue_share * np.maximum(tissue_red, 0), np.float32)


def _stray_red(extra_red: Floats, recognition: Recognition) -> Floats:
    """Room light, and the glow of a deposit, tint the clean enamel of a whole side or tooth."""
    clean = (recognition.tooth > 2) & (recognition.plaque < -1) & (extra_red < _MOST_STRAY_RED)
    return _nearby(extra_red, clean, _STRAY_REACH_PX).clip(-0.1, 0.1)


def _nearby(values: Floats, mask: Mask, reach_px: float) -> Floats:
    """The local mean of the values inside `mask`. Far from it, this fades to 0."""
    return np.asarray(blur(values * mask, reach_px) / (blur(mask, reach_px) + 0.02), np.float32)
