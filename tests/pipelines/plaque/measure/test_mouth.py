import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.plaque.measure.mouth import MouthMean, SurfaceScore, mouth_means


def test_each_surface_of_the_chosen_teeth_counts_once():
    scores = [
        SurfaceScore("11", 10, surface="buccal"),
        SurfaceScore("11", 30, surface="buccal"),
        SurfaceScore("11", 50, surface="lingual"),
        SurfaceScore("21", 80),
        SurfaceScore("48", 0),
    ]
    assert mouth_means(scores, ["11", "21", "31"]) == (MouthMean("unknown", 50, 3, ("31",)),)


def test_disclosed_and_undisclosed_are_never_pooled():
    means = mouth_means([SurfaceScore("11", 40, "yes"), SurfaceScore("21", 10, "no")], ["11", "21"])
    assert means == (MouthMean("no", 10, 1, ("11",)), MouthMean("yes", 40, 1, ("21",)))


def test_no_chosen_tooth_gives_no_mean():
    assert mouth_means([SurfaceScore("48", 5)], ["11"]) == (MouthMean("unknown", None, 0, ("11",)),)


@given(st.dictionaries(st.sampled_from(["11", "12", "21"]), st.floats(0, 100), min_size=1), st.integers(1, 4))
def test_more_photos_of_one_tooth_give_it_no_more_weight(bqis, repeats):
    scores = [SurfaceScore(tooth, bqi) for tooth, bqi in bqis.items()]
    assert mouth_means(scores + scores[:1] * repeats)[0].bqi == pytest.approx(
        mouth_means(scores)[0].bqi, abs=0.11
    )


def test_a_surface_whose_tooth_is_not_placed_is_missing_and_hand_grading_is_counted():
    scores = [
        SurfaceScore("FDI 11", None, surface="lingual"),
        SurfaceScore("FDI 11", 10, surface="buccal"),
        SurfaceScore("FDI 21", None),
        SurfaceScore("FDI 21", 30, by_hand=True),
    ]
    (mean,) = mouth_means(scores)
    assert (mean.bqi, mean.surfaces, mean.missing_teeth, mean.by_hand) == (20, 2, ("FDI 11",), 1)
