import numpy as np

from pipelines.periodontal.training.evaluation import Comparison


def test_silence_and_invention_are_counted_apart_from_error():
    comparison = Comparison(np.array([1.1, 3.0, np.nan, 4, np.nan]), np.array([1, 2.3, 3, np.nan, np.nan]))
    assert comparison.figures() == {
        "labelled": 3,
        "answered_share": 0.6667,
        "mean_absolute_error_mm": 0.4,
        "within_half_mm_share": 0.5,
        "answers_without_label": 1,
    }
