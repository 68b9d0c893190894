import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.plaque.fitting.evaluation import cohens_kappa, compare, intraclass_correlation, repeatability
from pipelines.plaque.measure.grades import GRADES, grade_of, percent_of_grade


def test_kappa_of_a_worked_example():
    assert cohens_kappa([[20, 5], [10, 15]]) == pytest.approx((0.7 - 0.5) / (1 - 0.5))


def test_the_correlation_is_the_photos_share_of_the_variance():
    rng = np.random.default_rng(0)
    photos, raters, noise = rng.normal(0, 3, (400, 1)), rng.normal(0, 2, 300), rng.normal(0, 1, (400, 300))
    share = photos.var() / (photos.var() + raters.var() + 1)
    assert intraclass_correlation(photos + raters + noise) == pytest.approx(share, abs=0.005)


def test_rows_are_the_graders_and_columns_ours():
    agreement = compare([0, 25, 100], [0, 12.5, 90])
    assert np.argwhere(agreement.confusion).tolist() == [[0, 0], [1, 2], [7, 7]]
    assert agreement.bland_altman.bias == agreement.mean_absolute_error == 7.5


def test_photos_that_all_score_alike_have_no_kappa():
    agreement = compare([0, 0], [0, 0])
    assert (agreement.kappa, agreement.intraclass_correlation) == (None, None)


def test_repeatability_of_a_worked_example():
    found = repeatability([[10, 12], [30, 33, 36], [50]])  # squares 2 + 18, on 3 degrees of freedom
    assert found.coefficient_points == 7.2  # 2.772 × √(20 / 3) = 7.16
    assert found.interval_points == (4.1, 26.7)  # with χ² of 9.348 and 0.2158 in place of 3
    assert repeatability([[0, 0]]).coefficient_points == 0.1
    assert (found.views, found.photos) == (2, 5)
    assert repeatability([[50]]) is None


@given(st.floats(0, 100))
def test_the_grade_is_the_nearest(bqi):
    nearest = min(abs(percent_of_grade(grade) - bqi) for grade in GRADES)
    assert abs(percent_of_grade(grade_of(bqi)) - bqi) == pytest.approx(nearest)
