from pipelines.periodontal.measure.repeatability import Repeatability, repeatability


def test_the_spread_is_pooled_within_sites():
    # Squares about each site's mean: 0.02 and 0.02, on 3 degrees of freedom. 2.772 × √(0.04 / 3) = 0.3201.
    assert repeatability([[3.0, 3.2], [5.0, 5.1, 5.2], [9.0]]) == Repeatability(0.33, sites=2, scans=5)


def test_single_scans_give_no_figure_and_equal_ones_not_zero():
    assert repeatability([[3.0], []]).coefficient_mm is None
    assert repeatability([[3.0, 3.0]]).coefficient_mm == 0.01
