"""The region of interest: a band that follows the snake, straightened so that the networks see no tilt."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.periodontal.prepare.batches import in_batches
from pipelines.periodontal.prepare.percentiles import percentiles_of_each
from pipelines.periodontal.prepare.quantisation import quantise
from pipelines.periodontal.prepare.resampling import Grid
from pipelines.periodontal.prepare.snake import find_surface
from pipelines.periodontal.vocabulary import Bytes, Floats, Indices

ROWS, AIR_ROWS = 96, 20  # 0.8 mm above the surface and 3 mm of optical path below
CONTEXT_MM, FARTHEST_CONTEXT_MM = 0.12, 0.47
AVERAGED_WITHIN_MM = 0.045


@dataclass(frozen=True)
class Region:
    grid: Grid
    frames: Floats  # (B-scans, grid rows, grid columns), on a log scale
    top_rows: Floats  # (B-scans, columns): the frame's row at which the band starts
    bands: Bytes  # (B-scans, band rows, columns), quantised

    def to_mm(self, points: Floats) -> Floats:
        """From (B-scans, n, [column, band row]) to position and optical depth."""
        return self.grid.to_mm(points + self._top_rows_at(points))

    def to_band(self, points_mm: Floats) -> Floats:
        pixels = self.grid.to_pixels(points_mm)
        return pixels - self._top_rows_at(pixels)

    def labels_to_band(self, labels: Bytes, b_scan: int) -> Bytes:
        """Cut the band out of one source frame's labels."""
        size = self.grid.columns, self.grid.rows
        on_grid = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return shift_columns(on_grid, self.top_rows[b_scan], self.bands.shape[1], cv2.INTER_NEAREST)

    def with_neighbours(self, b_scans: Indices) -> Bytes:
        """(n, 3, rows, columns): each band between two near ones, or between copies where none is near."""
        pitch_mm = self.grid.spacing.b_scan_mm or np.inf
        step = max(1, round(CONTEXT_MM / pitch_mm)) if pitch_mm <= FARTHEST_CONTEXT_MM else 0
        return np.asarray(self.bands[(b_scans[:, None] + (-step, 0, step)).clip(0, len(self.bands) - 1)])

    def _top_rows_at(self, points: Floats) -> Floats:
        columns = np.nan_to_num(points[..., 0]).round().clip(0, self.grid.columns - 1).astype(int)
        return np.take_along_axis(self.top_rows, columns, axis=1)[..., None] * (0, 1)


def find_region(frames: Floats, grid: Grid, known_top_rows: Floats | None = None) -> Region:
    top_rows = find_surface(frames) - AIR_ROWS if known_top_rows is None else known_top_rows
    bands = np.empty((len(frames), ROWS, frames.shape[2]), np.float32)

    def straighten_batch(batch: slice) -> None:
        darkest = percentiles_of_each(frames[batch, ::4, ::4], 15).ravel().tolist()
        for band, frame, top, outside in zip(
            bands[batch], frames[batch], top_rows[batch], darkest, strict=True
        ):
            band[:] = shift_columns(frame, top, ROWS, cv2.INTER_LINEAR, outside)

    in_batches(straighten_batch, len(frames))
    _average_close_b_scans(bands, grid.spacing.b_scan_mm)
    return Region(grid, frames, top_rows, quantise(bands))


def shift_columns(
    picture: NDArray[Any], top_rows: Floats, rows: int, interpolation: int, outside: float = 0
) -> NDArray[Any]:
    """Take `rows` rows from each column of `picture`, starting at its own top row."""
    column, row = _pixel_numbers(len(top_rows), rows)
    return cv2.remap(picture, column, row + top_rows, interpolation, borderValue=(outside,))


@lru_cache(maxsize=4)
def _pixel_numbers(columns: int, rows: int) -> tuple[Floats, ...]:
    return np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))


def _average_close_b_scans(bands: Floats, pitch_mm: float | None) -> None:
    """In place. B-scans less than a pixel apart show the same tissue with different speckle."""
    reach = min(int(AVERAGED_WITHIN_MM / pitch_mm), len(bands)) if pitch_mm else 0

    def average_rows(rows: slice) -> None:
        for row in bands.swapaxes(0, 1)[rows]:
            row[:] = cv2.blur(row, (1, 2 * reach + 1))

    if reach:
        in_batches(average_rows, bands.shape[1])
