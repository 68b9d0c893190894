"""What the network says of a photo."""

from dataclasses import dataclass
from enum import IntEnum

from pipelines.plaque.arrays import Floats


class Map(IntEnum):
    """The output channels. Each is a logit."""

    TOOTH = 0  # natural tooth, with or without deposit
    CORE = 1  # on a tooth: away from its outline, so that neighbours' cores never touch
    PLAQUE = 2  # on a tooth
    GUM = 3  # beside a tooth: gum, and not lip or the inside of the mouth


class Scene(IntEnum):
    FLUORESCENCE = 0
    WHITE_LIGHT = 1
    OTHER = 2


@dataclass(frozen=True)
class Prediction:
    maps: Floats  # (`Map`, rows, columns), of the picture without its frame, at the network's scale
    scene: dict[Scene, float]  # probabilities
    vividness: float  # see `Look`
    model: str  # with the digest of its weights
