import numpy as np

from pipelines.periodontal.pictures.style import INK, draw_curve


def test_a_curve_is_not_drawn_across_a_gap():
    rgb = np.zeros((20, 60, 3), np.uint8)
    draw_curve(rgb, np.array([[5, 10], [15, 10], [30, np.nan], [50, 10]]), INK)
    assert rgb[10, [10, 30, 50]].any(axis=1).tolist() == [True, False, True]
