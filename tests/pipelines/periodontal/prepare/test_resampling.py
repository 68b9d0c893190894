import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.images import Spacing
from pipelines.periodontal.prepare.resampling import Grid, is_linear, resample
from pipelines.periodontal.simulator.scanner import Scanner
from tests.pipelines.periodontal.scans import small_scan


@given(st.integers(300, 1024), st.integers(150, 600), st.floats(0.005, 0.015), st.floats(0.012, 0.05))
def test_a_position_survives_resampling(depth_samples, a_lines, depth_mm, a_line_mm):
    grid = Grid((depth_samples, a_lines), Spacing(depth_mm, a_line_mm, None))
    coordinates_mm = np.stack(
        np.meshgrid(np.arange(a_lines) * a_line_mm, np.arange(depth_samples) * depth_mm)
    )
    pixel = np.array([20, 15])
    assert resample(coordinates_mm, grid)[:, 15, 20] == pytest.approx(grid.to_mm(pixel), abs=0.003)
    assert grid.to_pixels(grid.to_mm(pixel)) == pytest.approx(pixel)


@pytest.mark.parametrize("scale", ["log", "amplitude", "intensity"])
def test_speckle_tells_the_scale(scale):
    volume = small_scan(b_scans=3, scanner=Scanner(scale=scale, bits=16)).volume
    assert is_linear(resample(volume.samples, Grid((400, 200), volume.spacing))) == (scale != "log")
