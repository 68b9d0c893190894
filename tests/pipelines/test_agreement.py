import pytest

from pipelines.agreement import bland_altman


def test_limits_lie_around_the_bias():
    agreement = bland_altman([2, 4, 6], [2, 3, 4])
    assert vars(agreement) == pytest.approx({"bias": 1, "lower_limit": -0.96, "upper_limit": 2.96})
