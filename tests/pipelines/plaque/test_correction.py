import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.images import Context
from pipelines.plaque.arrays import Label
from pipelines.plaque.correction import Correction, correct, region_of
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.screening import NO_TOOTH
from pipelines.plaque.settings import Settings


@given(x=st.integers(0, 1279), y=st.integers(0, 719), label=st.sampled_from(Label))
def test_a_click_changes_its_region_and_nothing_else(segmentation, x, y, label):
    click = Correction(x, y, label)
    region = region_of(segmentation, click, (1280, 720))
    after = correct(segmentation, [click], (1280, 720)).labels()
    assert region[y // 2, x // 2]
    assert len(np.unique(segmentation.superpixels[region])) == 1
    assert np.array_equal(after, np.where(region, label, segmentation.labels()))


def test_a_click_outside_the_photo_is_an_error(segmentation):
    with pytest.raises(ValueError, match="outside"):
        correct(segmentation, [Correction(640, 0, Label.PLAQUE)], (640, 360))


def clicks_on(mask, label):
    return [Correction(x, y, label, whole_patch=True) for y, x in np.argwhere(mask)[::400]]


def test_corrections_reach_the_numbers_and_the_labels(simulated, segmentation):
    clicks = clicks_on(segmentation.labels() == Label.PLAQUE, Label.CLEAN_TOOTH)
    findings = analyse(simulated().photo, Settings(), Context(), clicks)
    assert findings.details["bqi"] < 0.5
    assert (findings.labels == Label.PLAQUE).mean() < 0.005


def test_removing_every_tooth_leaves_no_number(simulated):
    clicks = [Correction(0, 0, label, whole_patch=True) for label in (1, 2, 1, 2, 0)]
    assert analyse(simulated().photo, Settings(), Context(), clicks).reason == NO_TOOTH
