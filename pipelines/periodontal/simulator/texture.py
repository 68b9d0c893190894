"""Detail within tissue."""

import cv2
import numpy as np
from numpy.random import Generator

from pipelines.periodontal.simulator.chance import log_uniform, sometimes, spots, waves
from pipelines.periodontal.simulator.scanner import Scanner
from pipelines.periodontal.simulator.view import View
from pipelines.periodontal.vocabulary import Floats


class Texture:
    """Blotches in tissue, of about unit variance, that run on through neighbouring B-scans."""

    def __init__(self, scanner: Scanner, rng: Generator) -> None:
        size_mm = log_uniform(rng, 0.07, 0.45)
        self._frame_size = scanner.a_lines, scanner.depth_samples
        self._places = (scanner.y_mm - scanner.y_mm[0]) / (2 * size_mm)
        columns = int(scanner.field_mm / size_mm / rng.uniform(1, 3)) + 2
        shape = int(self._places[-1]) + 2, int(scanner.depth_range_mm / size_mm) + 2, columns
        self._knots = rng.standard_normal(shape, np.float32)

    def of(self, b_scans: slice) -> Floats:
        share, whole = np.modf(self._places[b_scans, None, None])
        before = whole.ravel().astype(int)
        planes = np.sqrt(1 - share) * self._knots[before] + np.sqrt(share) * self._knots[before + 1]
        return np.stack(
            [cv2.resize(plane, self._frame_size, interpolation=cv2.INTER_CUBIC) for plane in planes]
        )


class Inclusions:
    """Vessels, glands and fibre bundles in the gum: dark or bright patches that must not pass for bone."""

    def __init__(self, view: View, scanner: Scanner, rng: Generator) -> None:
        patches = spots(
            rng, scanner.x_mm, scanner.y_mm, sometimes(rng, 0.4, 0.5, 3), log_uniform(rng, 0.1, 0.4)
        )
        self._half_height_mm = np.sqrt(patches) * rng.uniform(0.04, 0.22)
        wander = waves(rng, scanner.x_mm, scanner.y_mm[:, None], 8)
        self._centre_mm = view.tops_mm[0] + rng.uniform(0.4, 1.3) + 0.2 * wander
        self._depth_mm, self._level_db = scanner.depth_mm, np.float32(rng.uniform(-14, 7))

    def of(self, b_scans: slice) -> Floats:
        inside = np.abs(self._depth_mm - self._centre_mm[b_scans, None]) < self._half_height_mm[b_scans, None]
        return np.asarray(self._level_db * inside)
