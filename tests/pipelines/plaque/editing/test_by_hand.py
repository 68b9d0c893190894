import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.editing import EditError
from pipelines.findings import Status
from pipelines.images import Context, Photo
from pipelines.plaque.arrays import Label
from pipelines.plaque.edits import Brush, Edits, Number
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator.others import simulate_other_picture
from pipelines.teeth import Tooth
from tests.support.editing import corrected, open_editor


def by_hand(*steps):
    return Edits(steps=steps, by_hand=True)


@pytest.mark.parametrize("kind", ["white light", "blurred", "wholly covered"])
def test_a_photo_without_a_number_starts_from_its_outlines_and_is_marked(simulated, kind):
    truth = simulated(
        **{"white light": {"camera": "white-light"}, "blurred": {}}.get(kind, {"coverage_percent": 100})
    )
    photo = Photo(cv2.GaussianBlur(truth.photo.rgb, (0, 0), 11) if kind == "blurred" else truth.photo.rgb)
    editor = open_editor(photo, Settings(), Context())
    with pytest.raises(EditError) as refusal:
        editor.preview(Edits())
    assert str(refusal.value) == analyse(photo, Settings(), Context()).reason

    left, right = (
        Brush(line_px=[(x, 0), (x, 359)], radius_px=160, to=to, teeth_only=True)
        for x, to in ((160, "plaque"), (480, "clean_tooth"))
    )
    findings = corrected(photo, Settings(), Context(), by_hand(left, right))
    assert findings.measurements == editor.preview(by_hand(left, right)).measurements
    teeth = truth.labels > 0
    assert ((findings.labels > 0) == teeth).mean() > 0.9
    assert findings.details["bqi"] == pytest.approx(100 * teeth[:, :320].sum() / teeth.sum(), abs=3)
    assert (findings.details["graded_by_hand"], findings.details["delta_r30"]) == (True, None)
    assert {each.measure.key for each in findings.measurements} == {"bqi"}
    assert "graded by hand" in findings.algorithm.name
    assert findings.caveats[0].startswith("GRADED BY HAND")


def test_no_plaque_is_guessed_under_white_light(simulated):
    photo = simulated(camera="white-light", coverage_percent=40).photo
    assert corrected(photo, Settings(), Context(), by_hand()).details["bqi"] == 0


def test_a_tooth_that_was_not_found_is_brushed_and_given_the_sources_number():
    editor = open_editor(
        Photo(np.full((360, 640, 3), (60, 20, 20), np.uint8)), Settings(), Context(tooth="FDI 11")
    )
    assert editor.findings(by_hand()).status == Status.NOT_MEASURED
    tooth = Brush(line_px=[(300, 180)], radius_px=80, to="clean_tooth")
    plaque = Brush(line_px=[(0, 100), (639, 100)], radius_px=80, to="plaque", teeth_only=True)
    findings = editor.findings(by_hand(tooth, plaque, Number(at_px=(300, 200), tooth=Tooth("FDI", 11))))
    headline = findings.measurements[0]
    assert (headline.region.name, headline.value) == ("Tooth FDI 11", pytest.approx(50, abs=1))
    assert (findings.labels > 0).sum() == pytest.approx(np.pi * 80**2, rel=0.03)
    assert (findings.labels[150, 300], findings.labels[210, 300]) == (Label.PLAQUE, Label.CLEAN_TOOTH)


@given(st.integers(0, 9999), st.integers(1, 900), st.integers(1, 900))
def test_any_picture_can_be_graded(seed, columns, rows):
    photo = Photo(cv2.resize(simulate_other_picture(seed, (320, 240)), (columns, rows)))
    everything = Brush(line_px=[(columns / 2, rows / 2), (1e6, -1e6)], radius_px=1e6, to="plaque")
    findings = corrected(photo, Settings(), Context(), by_hand(everything))
    assert (findings.details["bqi"], findings.labels.shape) == (100, (rows, columns))
