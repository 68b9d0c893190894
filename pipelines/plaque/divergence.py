"""How far each part of a photo is from clean enamel: superpixels, their fields, and the divergence."""

import numpy as np
from skimage.segmentation import slic

from pipelines.plaque.arrays import Floats, Indices, resize, resize_labels, size_of
from pipelines.plaque.balance import DARKEST, Channels
from pipelines.plaque.gmrf import divergence_terms, fit_fields

_SUPERPIXELS = 400
# What clean enamel does anyway, relative to its level. Without it, the divergence of a smooth photo is
# ruled by its compression, and by the noise of its sensor.
_TINT_DEVIATION = 0.04  # shared by a whole patch
_PIXEL_DEVIATION = 0.06


def find_superpixels(channels: Channels) -> Indices:
    """SLIC on intensity, at half the working scale."""
    intensity = _halve(channels.intensity)
    superpixels = slic(
        intensity, _SUPERPIXELS, compactness=0.08, max_num_iter=3, channel_axis=None, start_label=0
    )
    return resize_labels(superpixels.astype(np.int32), size_of(channels.intensity))


def signed_divergence(channels: Channels, superpixels: Indices) -> Floats:
    """Between the fields of intensity and of green: positive where a pixel is redder than clean enamel.

    A superpixel is too coarse for a thin band at the gum. So each pixel takes the covariances of its
    superpixel, but its own difference between the two means.
    """
    intensity, green = (
        fit_fields(_halve(channel), superpixels[::2, ::2]) for channel in (channels.intensity, channels.green)
    )
    level_squared = np.maximum(intensity.mean, DARKEST)[:, None, None] ** 2
    usual = _TINT_DEVIATION**2 + _PIXEL_DEVIATION**2 * np.eye(9)
    terms = divergence_terms(
        intensity.covariance() / level_squared + usual, green.covariance() / level_squared + usual
    )
    texture, precision = (term.astype(np.float32).take(superpixels) for term in terms)
    difference = (channels.intensity - channels.green) / np.maximum(channels.green, DARKEST)
    return np.asarray(np.sign(difference) * (texture + precision * difference**2), np.float32)


def _halve(channel: Floats) -> Floats:
    return resize(channel, (channel.shape[1] // 2, channel.shape[0] // 2))
