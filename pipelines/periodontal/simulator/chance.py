"""Random numbers and smooth random fields."""

import numpy as np
from numpy.random import Generator

from pipelines.periodontal.vocabulary import Floats


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def sometimes(rng: Generator, probability: float, low: float, high: float) -> float:
    """A uniform value with the given probability, and otherwise 0."""
    return rng.uniform(low, high) * (rng.random() < probability)


def waves(rng: Generator, x_mm: Floats, y_mm: Floats | float, wavelength_mm: float) -> Floats:
    """A smooth field of unit variance. It depends on `rng` alone, not on where it is sampled."""
    terms = (rng.normal(size=(3, 3)) * (2 * np.pi / wavelength_mm, 2 * np.pi / wavelength_mm, 9)).tolist()
    return np.asarray(
        np.sum([np.sin(kx * x_mm + ky * y_mm + phase) for kx, ky, phase in terms], axis=0) / 1.22
    )


def spots(rng: Generator, x_mm: Floats, y_mm: Floats, per_b_scan: float, radius_mm: float) -> Floats:
    """Scattered flat-topped patches, from 0 to 1, on the grid (y, x)."""
    field = np.zeros((len(y_mm), len(x_mm)), np.float32)
    length_mm = rng.uniform(0.1, 0.7)
    first_mm, last_mm = y_mm[0] - length_mm, y_mm[-1] + length_mm
    for _ in range(rng.poisson(per_b_scan * (last_mm - first_mm) / (2 * length_mm))):
        across = (x_mm - rng.uniform(x_mm[0], x_mm[-1])) / (radius_mm * log_uniform(rng, 0.3, 2))
        along = (y_mm[:, None] - rng.uniform(first_mm, last_mm)) / length_mm
        field = np.maximum(field, np.clip(3 * (1 - across**2 - along**2), 0, 1, dtype=np.float32))
    return field
