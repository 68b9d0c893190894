from dataclasses import replace

import numpy as np
import pytest

from pipelines.images import Context
from pipelines.plaque.measure.coverage import measure_coverage
from pipelines.plaque.settings import Settings
from pipelines.plaque.stages import segment_photo


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_touching_teeth_each_get_their_own_bqi(simulated, draft_of, seed):
    truth = simulated(seed, coverage_percent=30)
    teeth = measure_coverage(draft_of(segment_photo(truth.photo, Settings(), Context()))).teeth
    assert [tooth.centre_px[0] for tooth in teeth] == sorted(tooth.centre_px[0] for tooth in teeth)
    whole = [tooth for tooth in teeth if tooth.whole]
    assert len(whole) >= 2
    for tooth in whole:
        real = truth.teeth == np.bincount(truth.teeth[tooth.mask]).argmax()
        assert (real & tooth.mask).sum() / (real | tooth.mask).sum() > 0.9
        assert tooth.bqi == pytest.approx(100 * (truth.labels[real] == 2).mean(), abs=5)


def test_plaque_at_the_gum_fills_the_band_first(segmentation, draft_of):
    coverage = measure_coverage(draft_of(segmentation))
    assert coverage.gum_band > 2 * coverage.bqi


def test_there_is_no_band_without_a_gum(segmentation, draft_of):
    recognition = replace(segmentation.recognition, gum=-np.abs(segmentation.recognition.gum))
    assert measure_coverage(draft_of(replace(segmentation, recognition=recognition))).gum_band is None


def test_delta_r_counts_the_plaque_above_each_level(segmentation, draft_of):
    coverage = measure_coverage(draft_of(replace(segmentation, delta_r_percent=np.full((360, 640), 80.0))))
    assert coverage.delta_r == {30: coverage.bqi, 70: coverage.bqi, 120: 0}
