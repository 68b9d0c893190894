import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipelines.periodontal.measure.values import worst_stretch


def test_a_spike_is_not_sustained_but_a_notch_is():
    lengths_mm = np.full(200, 3.0)
    lengths_mm[20:23], lengths_mm[100:120] = 9, 5
    assert np.median(lengths_mm[worst_stretch(lengths_mm, 0.03)]) == 5


@given(st.lists(st.floats(1, 7) | st.just(np.nan), max_size=40), st.none() | st.floats(0.02, 1))
def test_the_stretch_holds_only_measured_b_scans(lengths, pitch_mm):
    lengths_mm = np.array([*lengths, 3.0])
    stretch = worst_stretch(lengths_mm, pitch_mm)
    assert len(stretch)
    assert np.isfinite(lengths_mm[stretch]).all()
