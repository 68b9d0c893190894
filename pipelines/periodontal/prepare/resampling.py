"""Bring any scanner's frames to one pixel size and to a log scale, so that one network fits them all."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.images import Spacing
from pipelines.periodontal.prepare.batches import in_batches
from pipelines.periodontal.settings import IntensityScale
from pipelines.periodontal.vocabulary import Floats

PIXEL_MM = 0.04
COLUMN_MULTIPLE = 16  # the network halves the width four times
SAMPLED_B_SCANS = 5


@dataclass(frozen=True)
class Grid:
    """The working pixels, about `PIXEL_MM` square, that cover a source frame."""

    source_shape: tuple[int, int]
    spacing: Spacing

    @property
    def rows(self) -> int:
        return max(2, round(self.source_shape[0] * self.spacing.depth_mm / PIXEL_MM))

    @property
    def columns(self) -> int:
        field_mm = self.source_shape[1] * self.spacing.a_line_mm
        return COLUMN_MULTIPLE * max(1, round(field_mm / PIXEL_MM / COLUMN_MULTIPLE))

    @property
    def row_mm(self) -> float:
        return self.source_shape[0] * self.spacing.depth_mm / self.rows

    @property
    def column_mm(self) -> float:
        return self.source_shape[1] * self.spacing.a_line_mm / self.columns

    def to_mm(self, pixels: Floats) -> Floats:
        """From (column, row) to the distance from the first A-line and the first depth sample."""
        return (pixels + 0.5) * (self.column_mm, self.row_mm) - self._half_sample_mm

    def to_pixels(self, points_mm: Floats) -> Floats:
        return (points_mm + self._half_sample_mm) / (self.column_mm, self.row_mm) - 0.5

    @property
    def _half_sample_mm(self) -> Floats:
        return np.asarray(np.array([self.spacing.a_line_mm, self.spacing.depth_mm]) / 2)


def log_frames(samples: NDArray[Any], grid: Grid, scale: IntensityScale | None = None) -> Floats:
    """The samples on the grid and on a log scale. With no `scale` given, the speckle tells theirs."""
    frames = resample(samples, grid)
    return to_log(frames) if (scale == "linear" if scale else is_linear(frames)) else frames


def resample(samples: NDArray[Any], grid: Grid) -> Floats:
    """Average each frame down to the grid. Averaging is also what tames the speckle."""
    frames = np.empty((len(samples), grid.rows, grid.columns), np.float32)
    sideways = cv2.INTER_AREA if samples.shape[2] > 1.5 * grid.columns else cv2.INTER_LINEAR

    def resample_batch(batch: slice) -> None:
        for source, frame in zip(samples[batch], frames[batch], strict=True):
            shorter = cv2.resize(
                source.astype(np.float32), (source.shape[1], grid.rows), interpolation=cv2.INTER_AREA
            )
            cv2.resize(shorter, (grid.columns, grid.rows), frame, interpolation=sideways)
        if samples.dtype.kind == "f":
            np.nan_to_num(frames[batch], copy=False, posinf=0, neginf=0)

    in_batches(resample_batch, len(samples))
    return frames


def is_linear(frames: Floats) -> bool:
    """Speckle grows with the signal on a linear scale, and stays the same size on a log scale."""
    sample = _some(frames).reshape(-1, frames.shape[2])
    level = cv2.blur(sample, (5, 5))[::2, :-1:2]
    speckle = np.abs(np.diff(sample[::2], axis=1))[:, ::2]
    dark, high, highest = np.percentile(level, [10, 94, 99])
    bright = (level >= high) & (level <= highest)
    dim = np.abs((level - dark) / ((high + highest) / 2 - dark + 1e-9) - 0.2) < 0.1
    return bool(dim.any() and bright.any() and np.median(speckle[bright]) > 1.9 * np.median(speckle[dim]))


def to_log(frames: Floats) -> Floats:
    """Take the logarithm in place, lifted a little so that a noise floor clipped to zero stays finite."""
    frames -= frames.min()
    floor, peak = np.percentile(_some(frames)[:, ::2, ::2], [20, 99.5]).tolist()
    frames += max(floor / 2, 1e-4 * peak, 1e-20) if floor > 0 else max(3e-3 * peak, 1e-20)
    return np.log(frames, out=frames)


def _some(frames: Floats) -> Floats:
    return frames[:: max(1, len(frames) // SAMPLED_B_SCANS)]
