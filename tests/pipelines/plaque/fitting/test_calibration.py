from contextlib import suppress

import numpy as np
import pytest

from pipelines.editing import EditError
from pipelines.images import Context
from pipelines.plaque.arrays import Label
from pipelines.plaque.edits import Edits, Flip
from pipelines.plaque.fitting.calibration import calibrate_on_clean_teeth, calibrate_on_masks, sample_camera
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from pipelines.plaque.stages import segment_photo
from tests.support.editing import corrected, open_editor


def error(truth, settings):
    return abs(analyse(truth.photo, settings, Context()).details["bqi"] - truth.bqi)


def test_clean_teeth_give_a_threshold_that_keeps_them_clean_and_finds_plaque(simulated):
    settings = calibrate_on_clean_teeth(
        [sample_camera(simulated(seed, coverage_percent=0).photo) for seed in range(3)]
    )
    assert 0.85 < settings.enamel_red_to_green < 1.05
    assert error(simulated(3, coverage_percent=0), settings) < 0.5
    assert error(simulated(), settings) < 4


def test_teeth_with_plaque_are_not_taken_for_clean(simulated):
    with pytest.raises(ValueError, match="show plaque"):
        calibrate_on_clean_teeth([sample_camera(simulated().photo)])


@pytest.mark.parametrize("threshold", [2, 12])
def test_masks_give_back_the_threshold_that_their_grader_used(simulated, threshold):
    photo = simulated().photo
    mask = analyse(photo, Settings(divergence_threshold=threshold), Context()).labels
    assert calibrate_on_masks([sample_camera(photo, mask)]).divergence_threshold == pytest.approx(
        threshold, rel=0.1
    )


def test_masks_without_plaque_set_no_threshold(simulated):
    truth = simulated(coverage_percent=0)
    with pytest.raises(ValueError, match="too little plaque"):
        calibrate_on_masks([sample_camera(truth.photo, truth.labels)])


def test_one_corrected_photo_mends_the_rest_of_its_series(simulated):
    first, second, strict = simulated(), simulated(5), Settings(divergence_threshold=30, disclosed="no")
    found = segment_photo(first.photo, strict, Context())
    missed = (first.labels == Label.PLAQUE) & (found.labels() == Label.CLEAN_TOOTH)
    inside = [
        (y, x)
        for y, x in np.argwhere(missed)[::150]
        if missed[found.superpixels == found.superpixels[y, x]].mean() > 0.6
    ]
    flips = Edits(steps=[Flip(at_px=(x, y), to="plaque") for y, x in inside])
    carried = Edits(divergence_threshold=open_editor(first.photo, strict, Context()).series_threshold(flips))
    mended = corrected(second.photo, strict, Context(), carried).details
    assert error(second, strict) > 5
    assert abs(mended["bqi"] - second.bqi) < 3
    assert mended["disclosed"] == "no"


def test_a_correction_of_the_outline_or_of_one_stain_sets_no_threshold(simulated, segmentation):
    editor = open_editor(simulated().photo, Settings(), Context())
    with pytest.raises(EditError, match="say nothing"):
        editor.series_threshold(Edits(steps=[Flip(at_px=(320, 180), to="background")]))
    y, x = np.unravel_index((segmentation.evidence * (segmentation.labels() > 0)).argmax(), (360, 640))
    with pytest.raises(EditError, match="No threshold"):
        editor.series_threshold(Edits(steps=[Flip(at_px=(x, y), to="clean_tooth")]))


def test_one_small_flip_does_not_wipe_out_a_little_plaque(simulated):
    editor = open_editor(simulated(coverage_percent=4).photo, Settings(), Context())
    plaque = np.argwhere(editor.findings(Edits()).labels == Label.PLAQUE)
    before, carried = editor.preview(Edits()).view["bqi"], []
    for y, x in plaque[:: len(plaque) // 10]:
        flip = Edits(steps=[Flip(at_px=(x, y), to="clean_tooth")])
        with suppress(EditError):
            after = editor.preview(Edits(divergence_threshold=editor.series_threshold(flip))).view["bqi"]
            carried.append((editor.preview(flip).view["bqi"], after))
    assert carried
    for flipped, after in carried:
        assert after >= max(flipped / 2, before - 4 * (before - flipped)) - 0.3  # for rounding
