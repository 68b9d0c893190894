"""Gives every photo one white balance, tone curve and saturation, so that the camera's settings drop out."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from pipelines.plaque.arrays import Bytes, Floats

LOOK_VALUES = 6
_LEAST_OF_GREEN = 0.6  # a weaker channel is mostly noise, so green is added to it before it is scaled
_DARKEST = 0.04  # of the brightest parts
_USUAL_DARKNESS = 0.5  # the mean of −log(green), after the tone curve
_USUAL_CHROMA = 0.07
_GAMMAS = (0.4, 2.5)
_SATURATION_GAINS = (0.4, 2.5)
_CHROMA_BOOST = 1.5  # the encoder was trained on more colourful things than teeth


@dataclass(frozen=True)
class Look:
    """What was taken out of a photo."""

    bright: Floats  # the colour of its brightest parts
    darkness: float
    gamma: float
    saturation_gain: float

    @property
    def vividness(self) -> float:
        """How far the camera's tone curve and saturation stretch a difference of colour. It is about 1."""
        return 1 / (self.gamma * self.saturation_gain)

    def values(self) -> Floats:
        """LOOK_VALUES numbers, each of about −1 to 1."""
        red, _, blue = self.bright / self.bright[1]
        settings = np.log([self.gamma**2, self.saturation_gain**2])
        values = (4 * (red - 1), 4 * (blue - 0.9), self.bright[1] / 64 - 3, *settings, self.darkness)
        return np.array(values, np.float32)


def without_red_cast(values: Tensor) -> Tensor:
    """The same (photos, LOOK_VALUES), as if no photo's brightest parts had more red than green."""
    return torch.cat([values[:, :1].clamp(max=0), values[:, 1:]], dim=1)


def standardise(rgb: Bytes) -> tuple[Floats, Look]:
    """The photo then has values of about −2 to 2."""
    sample = rgb[::3, ::3].reshape(-1, 3).astype(np.float32) + 1
    bright = sample[sample[:, 1] >= np.percentile(sample[:, 1], 80)].mean(axis=0)
    added = np.maximum(_LEAST_OF_GREEN - bright / bright[1], 0)
    balance = (np.eye(3) + np.outer(added, (0, 1, 0))) / (bright + added * bright[1])[:, None]
    balanced = np.asarray(cv2.transform(rgb.astype(np.float32) + 1, balance))

    darkness = -np.log(balanced[::3, ::3, 1].clip(_DARKEST, 1)).mean()
    gamma = float(np.clip(_USUAL_DARKNESS / max(darkness, 1e-3), *_GAMMAS))
    toned = np.asarray(cv2.pow(balanced.clip(_DARKEST / 2, 1.8), gamma))

    chroma = toned[::3, ::3].std(axis=-1).mean()
    saturation = float(np.clip(_USUAL_CHROMA / max(chroma, 1e-3), *_SATURATION_GAINS))
    grey = np.full((3, 3), 1 / 3)
    mix = 4 * (grey + _CHROMA_BOOST * saturation * (np.eye(3) - grey))
    standard = np.asarray(cv2.transform(toned, np.c_[mix, np.full(3, -2.6)]))
    return standard.clip(-4, 4), Look(bright, darkness, gamma, saturation)
