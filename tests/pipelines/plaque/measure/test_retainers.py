import numpy as np

from pipelines.plaque.measure.retainers import halves


def two_rows(lower_width_px):
    y, x = np.indices((360, 640))
    territory = np.where(y < 180, 1 + x // 160, 11 + x // lower_width_px).astype(np.uint8)
    return territory, (abs(y - 180) > 1) & (abs(y - 180) < 150)


def test_halves_that_line_up_along_a_row_are_joined_and_two_jaws_are_not():
    territory, tooth = two_rows(160)
    assert sorted(halves(territory, tooth)) == [(1, 11), (2, 12), (3, 13), (4, 14)]
    assert sorted(halves(territory.T.copy(), tooth.T.copy())) == sorted(halves(territory, tooth))
    assert halves(*two_rows(115)) == []
