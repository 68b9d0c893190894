"""The simulator's random choices."""

import cv2
import numpy as np

from pipelines.plaque.arrays import Floats, Size


class Dice:
    """Seeded choices. Unless `varied`, they stay near the middle of each range and nothing odd happens.

    `tame` ones are varied, but only as much as most real photos are.
    """

    def __init__(self, seed: int, *, varied: bool, tame: bool = False) -> None:
        self.rng = np.random.default_rng(seed)
        self.varied, self.tame = varied, tame

    def between(self, low: float, high: float) -> float:
        spread = 0.6 if self.tame else 1.0 if self.varied else 0.4
        return low + (high - low) * (0.5 + spread * (self.rng.random() - 0.5))

    def scale(self, low: float, high: float) -> float:
        """Like `between`, but even on a logarithmic scale."""
        return float(low * (high / low) ** self.between(0, 1))

    def oddity(self, probability: float) -> bool:
        return self.variant(probability / 4 if self.tame else probability)

    def variant(self, probability: float) -> bool:
        """Like `oddity`, for what is common in real photos."""
        return self.varied and self.rng.random() < probability

    def clouds(self, size_px: Size, grain_px: float) -> Floats:
        """Smooth noise with a standard deviation near 1, whose blobs are about `grain_px` wide."""
        columns, rows = (int(side / max(grain_px, 1)) + 2 for side in size_px)
        coarse = self.rng.standard_normal((rows, columns), np.float32)
        return np.asarray(cv2.resize(coarse, size_px, interpolation=cv2.INTER_CUBIC))
