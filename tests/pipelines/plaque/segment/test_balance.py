from dataclasses import replace

import numpy as np
import pytest

from pipelines.plaque.segment.balance import balance
from pipelines.plaque.segment.enamel import find_enamel
from pipelines.plaque.segment.recognition import Recognition


def stripes(*colours):
    """Gum, gum over enamel, enamel and plaque, as the network would see them."""
    gum, enamel, plaque = np.array(colours)
    widths = [60, 8, 200, 60]
    rgb = np.repeat([gum, (gum + enamel) / 2, enamel, plaque], widths, axis=0).astype(np.uint8)
    tooth, red = (
        np.tile(np.repeat(row, widths), (40, 1)).astype("f") for row in ([-9, 1, 9, 9], [0, 0, -9, 9])
    )
    return Recognition(np.tile(rgb, (40, 1, 1)), tooth, tooth, red, -tooth, np.ones(tooth.shape, bool), None)


@pytest.mark.parametrize(
    ("colours", "delta_r"),
    [
        (((140, 50, 50), (180, 200, 160), (200, 100, 80)), 110),
        (((30, 10, 0), (1, 100, 1), (60, 60, 0)), 99),
    ],
)
def test_only_plaque_parts_intensity_from_green(colours, delta_r):
    recognition = stripes(*colours)
    channels = balance(recognition, find_enamel(recognition))
    rim, enamel, plaque = (channels.intensity - channels.green)[20, [64, 160, 300]]
    assert abs(rim) < 0.04
    assert abs(enamel) < 0.01
    assert plaque > 0.2
    assert channels.delta_r_percent[20, 300] == pytest.approx(delta_r, abs=1)


def test_where_no_enamel_is_bare_a_reference_stands_in_and_says_so():
    recognition = stripes((140, 50, 50), (215, 170, 140), (220, 145, 80))
    bare = find_enamel(recognition)
    assert (bare.red_to_green, bare.share) == pytest.approx((215 / 170, 200 / 260), abs=0.01)
    assert find_enamel(replace(recognition, plaque=np.abs(recognition.plaque))).share == 0
    assert find_enamel(replace(recognition, tooth=-np.abs(recognition.tooth))).share == 0
