import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.periodontal.prepare.percentiles import percentiles_of_each


@given(rows=st.integers(1, 30), percent=st.floats(0, 100))
def test_they_are_numpys(rows, percent):
    pictures = np.random.default_rng(rows).normal(0, 1, (3, rows, 7)).astype(np.float32)
    expected = np.percentile(pictures, [percent, 100], axis=(1, 2), keepdims=True)
    assert percentiles_of_each(pictures, percent, 100) == pytest.approx(expected, abs=1e-6)
