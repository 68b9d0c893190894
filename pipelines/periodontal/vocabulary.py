"""The tissues, landmarks and kinds of scene that the simulator, the networks and the report share."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Indices = NDArray[np.integer]

GINGIVA_INDEX = 1.397  # refractive index near 1310 nm (doi:10.1111/jre.12506)


class Tissue(IntEnum):
    BACKGROUND = 0
    TOOTH = 1
    GINGIVA = 2
    BONE = 3


class Landmark(IntEnum):
    GUMLINE = 0
    CREST = 1
    CEJ = 2  # the cemento-enamel junction


class Scene(IntEnum):
    MOUTH = 0
    OTHER_TISSUE = 1
    NOISE = 2


def ramp(values: Floats, low: float, high: float) -> Floats:
    """0 up to `low`, 1 from `high`, and linear between them."""
    return np.clip((values - low) / (high - low), 0, 1)
