"""The 2.5D snake that finds the tissue's surface (paper, 5.2).

A surface is one depth per A-line, so its energy is minimised exactly, by dynamic programming, for all
B-scans at once. The energy has the paper's three terms: data, internal and neighbour.
"""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter, uniform_filter1d

from pipelines.periodontal.prepare.batches import in_batches
from pipelines.periodontal.prepare.percentiles import percentiles_of_each
from pipelines.periodontal.vocabulary import Floats

ROW_STEP, COLUMN_STEP = 2, 8  # working pixels in a snake's cell
REACH_CELLS = 6  # the data term compares about half a millimetre above and below
BURIAL_WEIGHT = 0.03  # for each cell of tissue left above the snake
STRETCH_WEIGHT = 0.04
NEIGHBOUR_WEIGHT, NEIGHBOUR_LIMIT_CELLS = 0.02, 8
STIFFNESS_CELLS = 1.5


def find_surface(frames: Floats) -> Floats:
    """The smooth surface under the air, as a row for each (B-scan, column) of log-scaled `frames`."""
    b_scans, rows, columns = frames.shape
    energy = np.empty((b_scans, max(1, rows // ROW_STEP), columns // COLUMN_STEP), np.float32)

    def weigh_batch(batch: slice) -> None:
        energy[batch] = _data_energy(frames[batch], energy.shape[1:])

    in_batches(weigh_batch, b_scans)
    alone = _cheapest_paths(energy)
    neighbours = median_filter(alone, size=(5, 1), mode="mirror")
    apart = np.abs(np.arange(energy.shape[1], dtype=np.float32)[:, None] - neighbours[:, None])
    together = _cheapest_paths(energy + NEIGHBOUR_WEIGHT * np.minimum(apart, NEIGHBOUR_LIMIT_CELLS))
    stiff = gaussian_filter1d(together, STIFFNESS_CELLS, axis=1, mode="nearest") * ROW_STEP
    return np.asarray(cv2.resize(stiff, (columns, b_scans)), np.float32)


def _data_energy(frames: Floats, shape: tuple[int, ...]) -> Floats:
    """Low where there is air above and tissue below. Faint enamel counts as fully as bright gum."""
    cells = np.stack([cv2.resize(frame, shape[::-1], interpolation=cv2.INTER_AREA) for frame in frames])
    dark, bright = percentiles_of_each(cells, 15, 99)
    tissue = np.clip((cells - dark) / (bright - dark + 1e-6) * 2.5 - 0.15, 0, 1)
    below = uniform_filter1d(tissue, REACH_CELLS, axis=1, mode="nearest", origin=-REACH_CELLS // 2)
    above = uniform_filter1d(tissue, REACH_CELLS, axis=1, mode="nearest", origin=REACH_CELLS // 2 - 1)
    energy: Floats = above - below + BURIAL_WEIGHT * np.cumsum(tissue, axis=1)
    return energy - np.median(energy, axis=1, keepdims=True)


def _cheapest_paths(energy: Floats) -> Floats:
    """For each B-scan, the row in each column that minimises energy plus the cost of changing row."""
    totals = energy.transpose(2, 1, 0).copy()
    stretch = STRETCH_WEIGHT * np.arange(totals.shape[1], dtype=np.float32)[:, None]
    for column in range(1, len(totals)):
        from_above = _running_minimum(totals[column - 1] - stretch) + stretch
        from_below = _running_minimum(totals[column - 1, ::-1] + stretch[::-1])[::-1] - stretch
        totals[column] += np.minimum(from_above, from_below)
    rows = [totals[-1].argmin(axis=0)]
    for total in totals[-2::-1]:
        rows.append((total + np.abs(stretch - stretch[rows[-1], 0])).argmin(axis=0))
    return np.stack(rows[::-1], axis=1).astype(np.float32)


def _running_minimum(values: Floats) -> Floats:
    """In place, down the rows. Doubling the reach is vectorised, and `np.minimum.accumulate` is not."""
    for doublings in range((len(values) - 1).bit_length()):
        reach = 2**doublings
        values[reach:] = np.minimum(values[reach:], values[:-reach])
    return values
