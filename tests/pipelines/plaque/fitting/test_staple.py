import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pipelines.plaque.fitting.staple import fuse_masks


def test_careful_graders_outweigh_a_careless_majority():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, (100, 100), np.uint8)
    masks = [
        np.where(rng.random(truth.shape) < slips, rng.integers(0, 3, truth.shape, np.uint8), truth)
        for slips in (0.03, 0.03, 0.8, 0.8, 0.8)
    ]
    majority = np.eye(3)[np.array(masks)].sum(axis=0).argmax(axis=-1)
    assert (majority == truth).mean() < 0.95 < 0.97 < (fuse_masks(masks) == truth).mean()


@given(arrays(np.uint8, (6, 5), elements=st.integers(0, 2)), st.integers(1, 5))
def test_graders_who_agree_are_left_alone(mask, graders):
    assert np.array_equal(fuse_masks([mask] * graders), mask)
