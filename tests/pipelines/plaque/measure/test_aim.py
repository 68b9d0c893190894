import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.plaque.measure.aim import Aim, aim_at_middle

PICTURE = np.ones((360, 640), bool)


def row_of_teeth(width_px, shift_px=0, top_px=60):
    """Tooth 0 is at the middle, until the row is shifted."""
    y, x = np.indices(PICTURE.shape)
    numbers = np.round((x - 320 + shift_px) / width_px)
    return {int(each): (numbers == each) & (y >= top_px) & (y < 330) for each in np.unique(numbers)}


@settings(max_examples=60)
@given(st.integers(30, 400), st.floats(-0.5, 0.5), st.sampled_from([-0.06, 0.06]))
def test_framing_further_along_never_names_a_neighbour(width_px, off_widths, shift_share):
    first, second = (
        aim_at_middle(PICTURE).tooth_among(row_of_teeth(width_px, off_widths * width_px + each * 640))
        for each in (0, shift_share)
    )
    assert first is None or second in (first, None)


def test_the_middle_must_lie_well_inside_a_tooth():
    middle, teeth = aim_at_middle(PICTURE), row_of_teeth(160)
    assert [middle.tooth_among(row_of_teeth(160, each)) for each in (0, 40, 60, 80)] == [0, 0, None, None]
    assert middle.tooth_among(row_of_teeth(160, top_px=175)) is None
    assert middle.tooth_among({each: mask for each, mask in teeth.items() if each}) is None
    teeth[0][172:188] = False  # a wire
    assert middle.tooth_among(teeth) == 0


def test_a_given_point_needs_only_to_be_on_the_tooth():
    teeth = row_of_teeth(40)
    assert [Aim(each).tooth_among(teeth) for each in ((180, 345), (180, 340), (20, 320))] == [1, None, None]
