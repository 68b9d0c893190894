import numpy as np

from pipelines.periodontal.segment.lines import continuous, grow_line, reconcile_gumline
from pipelines.periodontal.segment.segmentation import Segmentation


def test_the_projection_settles_doubtful_gumline_points():
    confidence = np.array([0.5, 0.5, 0.8, 0.8, 0.95, 0.1])
    projected = np.array([51, np.nan, np.nan, 90, 90, 50])
    segmentation = Segmentation(None, np.full((6, 3, 2), 50.0), np.tile(confidence[:, None], 3), None, None)
    assert reconcile_gumline(segmentation, projected).tolist() == [True, False, True, False, True, False]


def test_a_line_grows_only_through_doubtful_points_that_continue_it():
    positions_mm = np.array([5, 5, 5, 5, 5, 5.6, 5, 5, 5])
    confidence = np.array([0.1, 0.5, 0.9, 0.9, 0.5, 0.5, 0.5, 0.5, 0.5])
    assert np.flatnonzero(grow_line(positions_mm, confidence)).tolist() == [1, 2, 3, 4]


def test_doubt_alone_makes_no_line():
    assert not grow_line(np.full(20, 5.0), np.full(20, 0.6)).any()


def test_a_stray_point_goes_and_a_notch_stays():
    positions_mm = 5 + 1.5 * np.exp(-(np.linspace(-5, 5, 100) ** 2))
    positions_mm[20] += 1
    assert np.flatnonzero(~continuous(positions_mm, np.ones(100, bool), 0.06)).tolist() == [20]


def test_a_scrap_is_not_a_line():
    assert not continuous(np.full(100, 5.0), np.arange(100) < 10, 0.06).any()
