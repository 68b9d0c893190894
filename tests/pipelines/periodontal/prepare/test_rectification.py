import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.periodontal.prepare.rectification import Rectification
from tests.pipelines.periodontal.outside import read_grid
from tests.pipelines.periodontal.scans import distorted_grid


@given(barrel=st.floats(-0.08, 0.08))
def test_a_lens_is_undone_between_the_grid_points(barrel):
    rectification = Rectification(*distorted_grid(b_scans=200, barrel=barrel))
    pixels, grid_mm = distorted_grid(b_scans=200, barrel=barrel, count=14)
    assert np.abs(rectification.to_grid_mm(pixels) - grid_mm).max() < 0.005


@given(turn=st.floats(0, 6.28), mirror=st.sampled_from([-1, 1]))
def test_scan_axes_do_not_depend_on_how_the_grid_lay(turn, mirror):
    pixels, grid_mm = distorted_grid(b_scans=200)
    turned_mm = (grid_mm * (mirror, 1)) @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    assert Rectification(pixels, turned_mm).to_scan_mm(pixels) == pytest.approx(grid_mm, abs=0.005)


def test_a_mistyped_point_is_named():
    pixels, grid_mm = distorted_grid(a_lines=201, b_scans=201)
    grid_mm[40] += 1
    with pytest.raises(ValueError, match=r"pixel \(100, 100\)"):
        Rectification(pixels, grid_mm)


def test_too_few_points_are_rejected():
    with pytest.raises(ValueError, match="at least 12"):
        Rectification(*distorted_grid(count=3))


@pytest.mark.eval_data
def test_a_real_scanners_grid(eval_data):
    pixels, grid_mm = read_grid(eval_data, "check")
    errors_mm = Rectification(*read_grid(eval_data, "fit")).to_grid_mm(pixels) - grid_mm
    assert np.hypot(*errors_mm.T).mean() <= 0.015
