from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.findings import Skip, Status
from pipelines.images import Context, Photo
from pipelines.plaque import screening
from pipelines.plaque.network.model import Scene
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator.others import simulate_other_picture
from tests.benchmarks.plaque_alterations import COLOURS, captioned, to_bytes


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


def test_a_doubtful_scene_needs_another_sign(segmentation):
    yellowish = np.full_like(segmentation.recognition.rgb, (210, 200, 160))
    doubtful = replace(segmentation.recognition, scene=dict(zip(Scene, (0.6, 0.4, 0), strict=True)))

    def passes(rgb, declared=False):
        return not screening.skip_by_scene(replace(doubtful, rgb=rgb), declared=declared)

    def glinting(rgb):
        return cv2.line(rgb.copy(), (100, 50), (200, 60), (190, 170, 235), 3)

    assert not passes(yellowish)
    assert not passes(yellowish, declared=True)
    assert passes(glinting(yellowish))
    assert not passes(captioned(yellowish, (90, 60, 255)))
    assert not passes(glinting(np.full_like(yellowish, (190, 200, 200))))
    greenish = yellowish[..., [1, 0, 2]]
    assert not passes(greenish)
    assert passes(greenish, declared=True)
    assert passes(np.full_like(yellowish, (170, 210, 160)))


@pytest.mark.parametrize("camera", ["pale", "green"])
def test_swapped_red_and_blue_get_no_bqi(simulated, camera):
    outcome = run(COLOURS["red and blue swapped"](simulated(4, camera=camera, coverage_percent=15).photo.rgb))
    assert outcome.reason


def test_blue_that_does_not_follow_green_is_false_colour(segmentation):
    recognition, enamel = segmentation.recognition, segmentation.enamel
    noise = np.random.default_rng(0).normal(0, (0, 0, 50), recognition.rgb.shape)
    assert not screening.has_false_colours(recognition, enamel)
    assert screening.has_false_colours(replace(recognition, rgb=to_bytes(recognition.rgb + noise)), enamel)
    swapped = replace(enamel, red_to_green=enamel.blue_to_green, blue_to_green=enamel.red_to_green)
    assert screening.has_false_colours(replace(recognition, rgb=recognition.rgb[..., ::-1]), swapped)


def test_unsure_teeth_are_refused(segmentation):
    recognition = segmentation.recognition
    assert screening.flaw(replace(recognition, tooth=recognition.tooth / 10)) == screening.UNCLEAR_TEETH


def test_disputed_plaque_is_refused(segmentation):
    assert screening.doubt(segmentation) is None
    contrary = replace(segmentation, plaque_score=-segmentation.plaque_score)
    coated = replace(segmentation, delta_r_percent=segmentation.delta_r_percent + 30)
    assert screening.doubt(contrary) == screening.doubt(coated) == screening.UNCLEAR_PLAQUE
