"""A Gauss-Markov random field (GMRF) for each superpixel, and the divergence between two of them."""

from dataclasses import dataclass

import numpy as np

from pipelines.plaque.arrays import Doubles, Floats, Indices

# A field is compared on a patch of 3×3 pixels. These say which of the nine are neighbours.
_CHAIN = np.eye(3, k=1) + np.eye(3, k=-1)
_NEIGHBOURS = np.stack([np.kron(np.eye(3), _CHAIN), np.kron(_CHAIN, np.eye(3))])  # across, down
PATCH_PX = 9


@dataclass(frozen=True)
class Fields:
    """For each superpixel: pixel − mean = Σ weight × (neighbour − mean) + noise, over four neighbours."""

    mean: Doubles  # (superpixels,)
    weights: Doubles  # (superpixels, 2): of the neighbours across, and of those above and below
    noise_variance: Doubles  # (superpixels,)
    variance: Doubles  # (superpixels,): of a pixel about the mean

    def covariance(self) -> Doubles:
        """(superpixels, 9, 9): of a patch. The weights give its correlations, and `variance` its scale.

        Given the pixels around it, a patch of a smooth photo would hardly vary at all.
        """
        precision = np.eye(PATCH_PX) - np.tensordot(self.weights, _NEIGHBOURS, axes=1)
        shape = np.linalg.inv(precision)
        scale = self.variance * PATCH_PX / shape.trace(axis1=1, axis2=2)
        return np.asarray(scale[:, None, None] * shape)


def fit_fields(channel: Floats, superpixels: Indices) -> Fields:
    """Least squares, for all superpixels at once. They are numbered from 0."""
    ids = superpixels.ravel().astype(np.intp)
    counts = np.maximum(np.bincount(ids), 1)

    def average(values: Floats | Doubles) -> Doubles:
        return np.bincount(ids, values.ravel()) / counts

    mean = average(channel)
    local_mean, padded = mean[superpixels], np.pad(channel, 1, mode="reflect")
    centre = channel - local_mean
    across = padded[1:-1, :-2] + padded[1:-1, 2:] - 2 * local_mean
    down = padded[:-2, 1:-1] + padded[2:, 1:-1] - 2 * local_mean
    mixed = average(across * down)
    normal = np.array([[average(across**2), mixed], [mixed, average(down**2)]]).transpose(2, 0, 1)
    right = np.stack([average(across * centre), average(down * centre)], axis=-1)
    weights = np.linalg.solve(normal + 1e-9 * np.eye(2), right[..., None])[..., 0]
    variance = average(centre**2)
    noise_variance = np.maximum(variance - np.sum(weights * right, axis=-1), 0)
    # Least squares can overshoot the bound within which the weights describe a distribution.
    weights /= np.maximum(2 * np.abs(weights).sum(axis=-1, keepdims=True), 1)
    return Fields(mean, weights, noise_variance, variance)


def divergence_terms(first: Doubles, second: Doubles) -> tuple[Doubles, Doubles]:
    """The symmetric Kullback-Leibler divergence of Gaussians with these covariances, (..., n, n).

    It is `texture + precision × difference²`, where every pixel's mean differs by `difference`.
    """
    first_inverse, second_inverse = np.linalg.inv(first), np.linalg.inv(second)
    traces = np.sum(first_inverse * second + second_inverse * first, axis=(-2, -1))
    texture = np.maximum(traces / 2 - first.shape[-1], 0)
    return texture, np.sum(first_inverse + second_inverse, axis=(-2, -1)) / 2
