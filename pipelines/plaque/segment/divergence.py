"""How far each part of a photo is from clean enamel: superpixels, their fields, and the divergence."""

from dataclasses import dataclass

import numpy as np
from skimage.segmentation import slic

from pipelines.plaque.arrays import Floats, Indices, halve, resize_labels, size_of
from pipelines.plaque.segment.balance import Channels
from pipelines.plaque.segment.gmrf import PATCH_PX, divergence_terms, fit_fields

_SUPERPIXELS = 400
_LEAST_LEVEL = 0.75  # of clean enamel
# How clean enamel varies anyway, relative to its level: a tint that a whole patch shares, and each pixel's
# own. Without this, the divergence of a smooth photo is ruled by its compression and its sensor's noise.
_USUAL_COVARIANCE = 0.04**2 + 0.02**2 * np.eye(PATCH_PX)


@dataclass(frozen=True)
class Divergence:
    """The square root of that between intensity and green. It is 0 where a tooth is no redder than enamel."""

    of_superpixels: Floats  # as in the paper; each pixel holds the value of its superpixel
    of_pixels: Floats  # with a pixel's own difference in place of its superpixel's


def find_superpixels(channels: Channels) -> Indices:
    """SLIC on intensity, at half the working scale."""
    superpixels = slic(
        halve(channels.intensity),
        _SUPERPIXELS,
        compactness=0.08,
        max_num_iter=3,
        channel_axis=None,
        start_label=0,
    )
    return resize_labels(superpixels.astype(np.int32), size_of(channels.intensity))


def diverge(channels: Channels, superpixels: Indices) -> Divergence:
    # A tint is as strong as the light on its tooth. What is darker still is in shadow, or under a deposit.
    level = np.maximum(channels.green, _LEAST_LEVEL)
    intensity, green = (
        np.divide(each, level, dtype=np.float32) for each in (channels.intensity, channels.green)
    )
    first, second = (fit_fields(channel, superpixels) for channel in (intensity, green))
    texture, precision = divergence_terms(
        *(each.covariance() + _USUAL_COVARIANCE for each in (first, second))
    )
    difference = first.mean - second.mean
    whole = np.where(difference > 0, np.sqrt(texture + precision * difference**2), 0)
    per_level, of_superpixels = (
        each.astype(np.float32).take(superpixels) for each in (precision**0.5, whole)
    )
    return Divergence(of_superpixels, per_level * np.maximum(intensity - green, 0))
