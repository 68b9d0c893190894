"""Finds the colour of clean enamel in a photo, against which all redness is judged."""

from dataclasses import dataclass

import numpy as np

from pipelines.plaque.arrays import Floats, Mask
from pipelines.plaque.segment.recognition import Recognition

_REFERENCE_PERCENTILE = 35  # below the median, since enamel near a deposit catches its glow
_USUAL_RED_TO_GREEN = 0.98  # of the pale enamel that the thresholds are meant for
_PALE_BLUE_TO_GREEN = (0.4, 0.55)  # from green enamel to pale
_MOST_RED_GAIN = 1.5
_ENAMEL_SPREAD = 0.22  # of red/green, over the clean enamel of one photo
_MOST_COLOUR_DIFFERENCE = 0.1  # of red/green or blue/green, between photos that are alike
_MOST_LEVEL_RATIO = 1.35


@dataclass(frozen=True)
class Enamel:
    """Clean enamel, as this photo shows it."""

    red_to_green: float
    blue_to_green: float
    green_level: float  # 0 to 255
    share: float  # of the tooth area, that the network sees as clean

    @property
    def paleness(self) -> float:
        """From 0 behind a filter that passes no blue, to 1 behind one that does."""
        return float(np.interp(self.blue_to_green, _PALE_BLUE_TO_GREEN, (0, 1)))

    @property
    def red_gain(self) -> float:
        """Undoes the camera's white balance. Green enamel has too little red to tell that, so it gets 1."""
        return float(min(_USUAL_RED_TO_GREEN / self.red_to_green, _MOST_RED_GAIN) ** self.paleness)

    def unlikeness(self, other: "Enamel") -> str | None:
        """Why a threshold that suits this photo may not suit the other."""
        shifts = (self.red_to_green - other.red_to_green, self.blue_to_green - other.blue_to_green)
        if max(map(abs, shifts)) > _MOST_COLOUR_DIFFERENCE:
            return "Its clean enamel has another colour than in the photo that you corrected."
        darker, brighter = sorted((self.green_level, other.green_level))
        if brighter > _MOST_LEVEL_RATIO * darker:
            return "It is much darker or brighter than the photo that you corrected."
        return None


def find_enamel(recognition: Recognition) -> Enamel:
    """Where the network sees none, the least red of what is in view stands in, with a `share` of 0."""
    sure = recognition.tooth[::2, ::2] > 2
    tooth = sure if sure.any() else ~sure
    plaque = recognition.plaque[::2, ::2][tooth]
    bare = plaque < 0
    # The surer half, since the rest may be a thin coat that the network nearly saw.
    candidates = plaque <= np.median(plaque[bare] if bare.any() else plaque)
    red, green, blue = np.maximum(recognition.rgb[::2, ::2][tooth].T, 1).astype(np.float32)
    red_to_green = red / green
    clean = _greenest(red_to_green, candidates, well_lit=green >= 0.7 * np.median(green[candidates]))
    return Enamel(
        red_to_green=float(np.percentile(red_to_green[clean], _REFERENCE_PERCENTILE)),
        blue_to_green=float(np.median(blue[clean] / green[clean])),
        green_level=float(np.median(green[clean])),
        share=float(bare.mean() * sure.any()),
    )


def _greenest(red_to_green: Floats, bare: Mask, well_lit: Mask) -> Mask:
    """A thin coat over most of the teeth can pass for enamel. A greener part then gives it away."""
    return np.asarray(
        bare & (red_to_green <= np.percentile(red_to_green[bare & well_lit], 3) + _ENAMEL_SPREAD)
    )
