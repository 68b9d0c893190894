from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.findings import UNSURE_LIGHT, Skip, Status
from pipelines.images import Context, Photo
from pipelines.plaque.measure import screening
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.segment.light import skip_by_light
from pipelines.plaque.segment.network.outputs import Scene
from pipelines.plaque.segment.segmentation import segment
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator.others import simulate_other_picture
from tests.benchmarks.plaque_alterations import COLOURS, to_bytes


def run(rgb, **context):
    return analyse(Photo(rgb), Settings(), Context(**context))


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_white_light_is_skipped(simulated, seed, declared):
    outcome = run(simulated(seed, camera="white-light").photo.rgb, declared=declared)
    assert isinstance(outcome, Skip)
    assert "white-light" in outcome.reason


@given(st.integers(0, 9999), st.integers(1, 500), st.integers(1, 500))
def test_other_pictures_of_any_size_are_skipped(seed, columns, rows):
    assert isinstance(run(cv2.resize(simulate_other_picture(seed, (320, 240)), (columns, rows))), Skip)


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (0, 255, 0), (255, 0, 0), (170, 190, 160)])
def test_a_flat_colour_is_skipped(colour):
    assert isinstance(run(np.full((300, 400, 3), colour, np.uint8)), Skip)


def test_a_grey_photo_of_teeth_is_skipped(simulated):
    assert "no colour" in run(simulated().photo.rgb[..., [1, 1, 1]]).reason


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rgb: rgb // 14, screening.TOO_DARK),
        (lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.6), screening.TOO_BRIGHT),
        (lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 11), screening.BLURRED),
    ],
)
def test_a_bad_photo_is_not_measured(simulated, spoil, reason):
    findings = run(spoil(simulated().photo.rgb))
    assert (findings.status, findings.reason) == (Status.NOT_MEASURED, reason)
    assert findings.details["bqi"] is None
    assert findings.labels is None
    assert findings.panels


def test_crowns_alone_are_not_measured(simulated):
    assert run(simulated(crowned_share=1).photo.rgb).reason == screening.NO_TOOTH


@pytest.mark.parametrize(
    ("probability", "context", "answer"),
    [
        (0.99, {}, "measured"),
        (0.99, {"light": "white"}, "unsure"),
        (0.99, {"light": "white", "declared": True}, "unsure"),
        (0.6, {}, "unsure"),
        (0.6, {"declared": True}, "measured"),
        (0.6, {"light": "fluorescence"}, "measured"),
        (0.6, {"light": "white", "declared": True}, "white-light"),
        (0.02, {}, "white-light"),
        (0.02, {"light": "fluorescence", "declared": True}, "white-light"),
    ],
)
def test_a_profile_or_a_header_settles_a_doubt_about_the_light(segmentation, probability, context, answer):
    scene = dict(zip(Scene, (probability, 1 - probability, 0), strict=True))
    prediction = replace(segmentation.recognition.prediction, scene=scene)
    skip = skip_by_light(replace(segmentation.recognition, prediction=prediction), Context(**context))
    assert (skip is not None and skip.reason == UNSURE_LIGHT) == (answer == "unsure")
    assert answer in (skip.reason if skip else "measured")


@pytest.mark.parametrize("camera", ["pale", "green"])
def test_swapped_red_and_blue_get_no_bqi(simulated, camera):
    outcome = run(COLOURS["red and blue swapped"](simulated(4, camera=camera, coverage_percent=15).photo.rgb))
    assert outcome.reason


def test_blue_that_does_not_follow_green_is_false_colour(segmentation):
    recognition = segmentation.recognition
    noisy = to_bytes(recognition.rgb + np.random.default_rng(0).normal(0, (0, 0, 50), recognition.rgb.shape))
    assert screening.doubt(segment(replace(recognition, rgb=noisy), 3.5), None) == screening.FALSE_COLOURS


def test_unsure_teeth_are_refused(segmentation):
    recognition = segmentation.recognition
    assert screening.flaw(replace(recognition, tooth=recognition.tooth / 10)) == screening.UNCLEAR_TEETH


def test_disputed_plaque_is_refused(segmentation):
    assert screening.doubt(segmentation, None) is None
    contrary = replace(segmentation, evidence=3 - segmentation.evidence)
    coated = replace(segmentation, divergence=segmentation.divergence + 6)
    assert screening.doubt(contrary, None) == screening.doubt(coated, None) == screening.UNCLEAR_PLAQUE


def test_a_calibration_says_how_red_this_cameras_enamel_can_be(segmentation):
    reddish, red = (
        replace(segmentation, enamel=replace(segmentation.enamel, red_to_green=each)) for each in (1.2, 1.5)
    )
    assert [screening.doubt(reddish, each) for each in (None, 0.95)] == [None, screening.NO_ENAMEL]
    assert [screening.doubt(red, each) for each in (None, 1.45)] == [screening.NO_ENAMEL, None]
