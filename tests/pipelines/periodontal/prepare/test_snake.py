import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipelines.periodontal.prepare.snake import find_surface


def slab(surface, b_scans=5):
    below = np.arange(140)[:, None] - surface
    noise = np.random.default_rng(0).normal(0, 0.05, (b_scans, *below.shape))
    return ((below >= 0) * np.exp(-np.abs(below) / 40) + noise).astype(np.float32)


@given(slope=st.floats(-0.35, 0.35))
def test_it_follows_a_surface_past_stripes_and_streaks(slope):
    surface = 65 + slope * np.arange(-80, 80)
    frames = slab(surface)
    frames[:, 12] += 0.6
    frames[:, :, 90:93] += 0.5
    assert np.abs(find_surface(frames) - surface)[:, 16:-16].max() < 6


def test_neighbours_hold_a_b_scan_whose_surface_is_lost():
    frames = slab(np.full(160, 50))
    frames[2] = 0
    assert np.abs(find_surface(frames)[2] - 50).max() < 6
