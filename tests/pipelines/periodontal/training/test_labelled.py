import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.periodontal.measure.masks import landmarks_in
from pipelines.periodontal.training.labelled import held_out_patients
from pipelines.periodontal.vocabulary import Tissue


@pytest.fixture
def mask():
    mask = np.zeros((40, 100), np.uint8)
    mask[30:], mask[10:30, 20:], mask[20:27, 60:] = Tissue.TOOTH, Tissue.GINGIVA, Tissue.BONE
    return mask


def test_landmarks_are_the_ends_that_face_the_crown(mask):
    assert landmarks_in(mask)[:2].tolist() == [[19.5, 19.5], [59.5, 23]]
    assert landmarks_in(mask[:, ::-1])[:2, 0].tolist() == [79.5, 39.5]


def test_a_stray_dab_is_ignored(mask):
    mask[2, 3] = Tissue.GINGIVA
    assert landmarks_in(mask)[0, 0] == 19.5


def test_gum_alone_has_no_landmarks(mask):
    assert np.isnan(landmarks_in(mask[:, 30:])).all()


@given(st.lists(st.text(max_size=2), min_size=1, max_size=30), st.integers(0, 9))
def test_someone_is_always_left_to_learn_from(patients, seed):
    held_out = held_out_patients(patients, seed)
    assert held_out < set(patients)
    assert bool(held_out) == (len(set(patients)) > 1)
    assert held_out == held_out_patients(reversed(patients), seed)
