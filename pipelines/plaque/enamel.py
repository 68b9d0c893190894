"""Finds the colour of clean enamel in a photo, against which all redness is judged."""

from dataclasses import dataclass

import numpy as np

from pipelines.plaque.recognition import Recognition

_LEAST_CLEAN_SHARE = 0.02  # of the tooth area
_REFERENCE_PERCENTILE = 35  # below the median, since enamel near a deposit catches its glow
_CAMERA_TOLERANCE = 0.12  # how much redder than its calibration a camera's clean enamel may be
_GLOW_TOLERANCE = 0.25  # how much redder again it may be beside a large deposit
_LARGE_DEPOSIT_SHARE = 0.3


@dataclass(frozen=True)
class Enamel:
    """Clean enamel, as this photo shows it."""

    red_to_green: float
    blue_to_green: float
    green_level: float  # 0 to 255


def find_enamel(recognition: Recognition, calibrated_red_to_green: float | None) -> Enamel | None:
    """None where too little is clean: a tooth under an even coat of plaque must not be its own reference."""
    tooth = recognition.tooth[::2, ::2] > 2
    bare = recognition.plaque[::2, ::2][tooth] < 0
    if not bare.any():
        return None
    red, green, blue = np.maximum(recognition.rgb[::2, ::2][tooth].T, 1).astype(np.float32)
    red_to_green, blue_to_green = red / green, blue / green
    if calibrated_red_to_green is None:
        # Enamel is green behind a filter that passes no blue, and nearly white behind one that does.
        reddest = min(0.6 + 0.6 * float(np.median(blue_to_green[bare])), 1.2)
    else:
        reddest = calibrated_red_to_green + _CAMERA_TOLERANCE
    glowing = 1 - bare.mean() > _LARGE_DEPOSIT_SHARE
    clean = bare & (red_to_green < reddest + _GLOW_TOLERANCE * glowing)
    if clean.mean() < _LEAST_CLEAN_SHARE:
        return None
    return Enamel(
        red_to_green=float(np.percentile(red_to_green[clean], _REFERENCE_PERCENTILE)),
        blue_to_green=float(np.median(blue_to_green[clean])),
        green_level=float(np.median(green[clean])),
    )
