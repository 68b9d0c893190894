"""Finds the colour of clean enamel in a photo, against which all redness is judged."""

from dataclasses import dataclass

import numpy as np

from pipelines.plaque.arrays import Floats, Mask
from pipelines.plaque.recognition import Recognition

_LEAST_CLEAN_SHARE = 0.02  # of the tooth area
_LARGE_DEPOSIT_SHARE = 0.15
_REFERENCE_PERCENTILE = 35  # below the median, since enamel near a deposit catches its glow
_USUAL_RED_TO_GREEN = 0.98  # of the pale enamel that the thresholds are meant for
_PALE_BLUE_TO_GREEN = (0.4, 0.55)  # from green enamel to pale
_MOST_RED_GAIN = 1.5
# Differences in red/green:
_ENAMEL_SPREAD = 0.22  # over the clean enamel of one photo
_CAMERA_TOLERANCE = 0.18  # from a camera's calibration to its reddest clean enamel
_GLOW_TOLERANCE = 0.2  # from that to enamel beside a large deposit
_THICK_DEPOSIT = 0.5  # from that to such a deposit


@dataclass(frozen=True)
class Enamel:
    """Clean enamel, as this photo shows it."""

    red_to_green: float
    blue_to_green: float
    green_level: float  # 0 to 255

    @property
    def red_gain(self) -> float:
        """Undoes the camera's white balance. Green enamel has too little red to tell that, so it gets 1."""
        paleness = np.interp(self.blue_to_green, _PALE_BLUE_TO_GREEN, (0, 1))
        return float(min(_USUAL_RED_TO_GREEN / self.red_to_green, _MOST_RED_GAIN) ** paleness)


def find_enamel(recognition: Recognition, calibrated_red_to_green: float | None) -> Enamel | None:
    """None where too little is clean: a tooth under an even coat of plaque must not be its own reference."""
    tooth = recognition.tooth[::2, ::2] > 2
    bare = recognition.plaque[::2, ::2][tooth] < 0
    if not bare.any():
        return None
    red, green, blue = np.maximum(recognition.rgb[::2, ::2][tooth].T, 1).astype(np.float32)
    red_to_green = red / green
    clean = _greenest(red_to_green, bare, well_lit=green >= 0.7 * np.median(green[bare]))
    enamel = Enamel(
        red_to_green=float(np.percentile(red_to_green[clean], _REFERENCE_PERCENTILE)),
        blue_to_green=float(np.median(blue[clean] / green[clean])),
        green_level=float(np.median(green[clean])),
    )
    reddest = _reddest_enamel(enamel.blue_to_green, calibrated_red_to_green)
    if np.mean(red_to_green > reddest + _THICK_DEPOSIT) > _LARGE_DEPOSIT_SHARE:
        reddest += _GLOW_TOLERANCE
    return enamel if clean.mean() >= _LEAST_CLEAN_SHARE and enamel.red_to_green <= reddest else None


def _greenest(red_to_green: Floats, bare: Mask, well_lit: Mask) -> Mask:
    """A thin coat over most of the teeth can pass for enamel. A greener part then gives it away."""
    return np.asarray(
        bare & (red_to_green <= np.percentile(red_to_green[bare & well_lit], 3) + _ENAMEL_SPREAD)
    )


def _reddest_enamel(blue_to_green: float, calibrated_red_to_green: float | None) -> float:
    if calibrated_red_to_green is not None:
        return calibrated_red_to_green + _CAMERA_TOLERANCE
    # Enamel is green behind a filter that passes no blue, and nearly white behind one that does.
    return min(0.55 + 0.7 * blue_to_green, 1.22)
