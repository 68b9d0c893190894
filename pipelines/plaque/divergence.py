"""How far each part of a photo is from clean enamel: superpixels, their fields, and the divergence."""

import numpy as np
from skimage.segmentation import slic

from pipelines.plaque.arrays import Floats, Indices, halve, resize_labels, size_of
from pipelines.plaque.balance import Channels
from pipelines.plaque.gmrf import PATCH_PX, divergence_terms, fit_fields

_SUPERPIXELS = 400
# How clean enamel varies anyway, relative to its level: a tint that a whole patch shares, and each pixel's
# own. Without this, the divergence of a smooth photo is ruled by its compression and its sensor's noise.
_USUAL_COVARIANCE = 0.04**2 + 0.06**2 * np.eye(PATCH_PX)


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


def signed_divergence(channels: Channels, superpixels: Indices) -> Floats:
    """Between the fields of intensity and of green: positive where a pixel is redder than clean enamel.

    A superpixel is too coarse for a thin band at the gum. So each pixel takes the covariances of its
    superpixel, but its own difference between the two means.
    """
    covariances = (
        fit_fields(halve(channel), superpixels[::2, ::2]).covariance() + _USUAL_COVARIANCE
        for channel in (channels.intensity, channels.green)
    )
    texture, precision = (
        term.astype(np.float32).take(superpixels) for term in divergence_terms(*covariances)
    )
    # Where a tooth is brighter than most, its own tint is stronger too.
    difference = (channels.intensity - channels.green) / np.maximum(channels.green, 1)
    return np.asarray(np.sign(difference) * (texture + precision * difference**2), np.float32)
