import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.editing import EditError
from pipelines.images import Context
from pipelines.plaque.arrays import Label
from pipelines.plaque.edits import Edits, Flip
from pipelines.plaque.measure.screening import NO_TOOTH
from pipelines.plaque.settings import Settings
from tests.support.editing import corrected


@pytest.fixture(scope="module")
def draft(segmentation, draft_of):
    return draft_of(segmentation, (1280, 720))


@given(x=st.integers(0, 1279), y=st.integers(0, 719), label=st.sampled_from(Label))
def test_a_click_changes_its_region_and_nothing_else(segmentation, draft, x, y, label):
    click = Flip(at_px=(x, y), to=label.name.lower())
    region, after = draft.region_of(click), draft.after(click).labels
    assert region[y // 2, x // 2]
    assert len(np.unique(segmentation.superpixels[region])) == 1
    assert np.array_equal(after, np.where(region, label, segmentation.labels()))


def test_a_click_outside_the_photo_is_an_error(draft):
    with pytest.raises(EditError, match="outside"):
        draft.after(Flip(at_px=(1280, 0), to="plaque"))


def clicks_on(mask, to):
    return Edits(steps=[Flip(at_px=(x, y), to=to, whole_patch=True) for y, x in np.argwhere(mask)[::400]])


def test_corrections_reach_the_numbers_and_the_labels(simulated, segmentation):
    clicks = clicks_on(segmentation.labels() == Label.PLAQUE, "clean_tooth")
    findings = corrected(simulated().photo, Settings(), Context(), clicks)
    assert findings.details["bqi"] < 0.5
    assert (findings.labels == Label.PLAQUE).mean() < 0.005


def test_removing_every_tooth_leaves_no_number(simulated):
    classes = ("clean_tooth", "plaque", "clean_tooth", "plaque", "background")
    clicks = Edits(steps=[Flip(at_px=(0, 0), to=to, whole_patch=True) for to in classes])
    assert corrected(simulated().photo, Settings(), Context(), clicks).reason == NO_TOOTH
