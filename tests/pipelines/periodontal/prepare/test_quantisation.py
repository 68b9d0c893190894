import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipelines.periodontal.prepare.quantisation import quantise

REGION = np.random.default_rng(0).normal(0, 1, (1, 96, 90)).astype(np.float32)
REGION[:, 20:] += 20


@given(gain=st.floats(0.1, 100), offset=st.floats(-100, 100))
def test_each_slices_gain_and_offset_drop_out(gain, offset):
    plain, changed = quantise(np.vstack([REGION, REGION * gain + offset])).astype(int)
    assert np.abs(plain - changed).max() <= 1


def test_noise_is_cut_at_its_mode_and_a_glint_does_not_dim_the_tissue():
    glinting = REGION.copy()
    glinting[0, 20, :6] = 500
    levels = quantise(glinting)[0]
    assert 0.4 < (levels[:20] == 0).mean() < 0.7
    assert np.median(levels[20:]) > 200
