import cv2
import numpy as np
import pytest

from pipelines.images import Spacing
from pipelines.periodontal.measure.labels import to_source
from pipelines.periodontal.prepare.region import ROWS, Region
from pipelines.periodontal.prepare.resampling import Grid


@pytest.mark.parametrize("source_shape", [(1024, 250), (333, 517), (90, 100)])
def test_each_source_sample_takes_the_label_of_the_pixel_that_covers_it(source_shape):
    grid = Grid(source_shape, Spacing(6.4 / source_shape[0], 8 / source_shape[1], 0.1))
    labels = np.random.default_rng(0).integers(4, size=(20, ROWS, grid.columns), dtype=np.uint8)
    top_rows = np.arange(20, dtype=np.float32)[:, None].repeat(grid.columns, axis=1)
    for b_scan, frame in enumerate(to_source(labels, Region(grid, labels, top_rows, labels))):
        on_grid = np.pad(labels[b_scan], ((b_scan, grid.rows - ROWS - b_scan), (0, 0)))
        assert (frame == cv2.resize(on_grid, source_shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)).all()
