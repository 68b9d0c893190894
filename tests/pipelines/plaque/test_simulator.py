import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.plaque.simulator import simulate_photo

SIZE_PX = (192, 128)


@given(st.integers(0, 9999), st.floats(0, 100), st.sampled_from(["pale", "green", "neutral"]), st.booleans())
def test_the_coverage_is_as_asked(seed, percent, camera, varied):
    truth = simulate_photo(seed, coverage_percent=percent, size_px=SIZE_PX, camera=camera, varied=varied)
    assert truth.photo.rgb.shape == (128, 192, 3)
    assert truth.bqi == pytest.approx(percent, abs=0.2)
    assert truth.teeth[truth.labels > 0].all()


def test_the_seed_decides_the_photo():
    first, again, other = (simulate_photo(seed, size_px=SIZE_PX).photo.rgb for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_an_impossible_coverage_is_an_error():
    with pytest.raises(ValueError, match="from 0 to 100"):
        simulate_photo(0, coverage_percent=101)
