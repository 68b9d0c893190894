"""Signal that comes from the instrument rather than from tissue. Power is in units of the noise."""

import numpy as np
from numpy.random import Generator

from pipelines.periodontal.simulator.chance import sometimes, spots
from pipelines.periodontal.simulator.scanner import Scanner
from pipelines.periodontal.vocabulary import Floats


def from_db(level_db: Floats) -> Floats:
    return np.exp(np.maximum(level_db, -150) * np.float32(np.log(10) / 10))


class Artefacts:
    """One scan's artefacts. Most stay put from one B-scan to the next, as they do in a real scanner."""

    def __init__(self, scanner: Scanner, rng: Generator) -> None:
        likelihood = scanner.artefacts
        self._fixed = (_stripes(scanner, rng) + _probe_cover(scanner, rng)).astype(np.float32)
        saturated = spots(rng, scanner.x_mm, scanner.y_mm, sometimes(rng, likelihood, 0.5, 4), 0.12)
        self._streaks = saturated * 10 ** (rng.uniform(0.15, 0.6) * scanner.snr_db / 10)
        self._ghost_gain = sometimes(rng, likelihood / 2, 0.5, 4) * 10 ** (-scanner.snr_db / 10)
        self._ghost_rows = int(rng.integers(scanner.depth_samples))
        self._ghost_direction = int(rng.choice([-1, 1]))

    def add_to(self, power: Floats, b_scans: slice) -> None:
        if self._ghost_gain:
            power += self._ghost_gain * np.roll(power[:, :: self._ghost_direction], self._ghost_rows, axis=1)
        power += self._fixed
        power += self._streaks[b_scans, None]


def _stripes(scanner: Scanner, rng: Generator) -> Floats:
    """The bright band at zero delay with its ringing, and lines from reflections inside the probe."""
    depth_mm = scanner.depth_mm
    band_db = sometimes(rng, scanner.artefacts, 10, scanner.snr_db + 15) * np.exp(
        -depth_mm / rng.uniform(0.05, 0.4)
    )
    ringing = np.sin(depth_mm * rng.uniform(25, 70)) * np.exp(-depth_mm / rng.uniform(0.3, 1))
    power = from_db(band_db + sometimes(rng, scanner.artefacts, 1, 6) * np.abs(ringing)) - 1
    for _ in range(rng.poisson(2 * scanner.artefacts)):
        offset = (depth_mm - scanner.depth_range_mm * rng.random() ** 2) / rng.uniform(0.01, 0.04)
        power = power + from_db(rng.uniform(0.1, 0.7) * scanner.snr_db - 4 * offset**2)
    return power


def _probe_cover(scanner: Scanner, rng: Generator) -> Floats:
    """A slanting line in the air, from a sleeve or from its mirror image."""
    line_mm = rng.uniform(0, 0.8) + rng.normal(0, 0.3) * (scanner.x_mm - rng.choice([0, scanner.field_mm]))
    level_db = rng.uniform(0.3, 0.8) * scanner.snr_db - 4 * ((scanner.depth_mm - line_mm) / 0.025) ** 2
    return from_db(level_db) * (rng.random() < scanner.artefacts / 4)
