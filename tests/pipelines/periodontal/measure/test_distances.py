import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.periodontal.measure.anatomy import Anatomy
from pipelines.periodontal.measure.distances import measure_distances
from pipelines.periodontal.measure.pose import estimate_pose


def flat_site(tilt_deg, rotation_deg):
    """A flat root. The CEJ, gumline and crest lie 1, 2 and 5 mm along it; the bone stands 0.4 mm proud."""
    tilt, rotation = np.radians([tilt_deg, rotation_deg])
    y = np.linspace(-3, 3, 61)[:, None]

    def points(along_mm, height_mm):
        s = (along_mm - y * np.sin(rotation)) / np.cos(rotation)
        x, depth = s * np.cos(tilt) + height_mm * np.sin(tilt), s * np.sin(tilt) - height_mm * np.cos(tilt)
        return np.stack(np.broadcast_arrays(x, y, depth), axis=-1)

    along_mm = np.arange(0, 8, 0.05)
    landmarks = points(np.array([2, 5, 1]), np.array([0, 0.4, 0]))
    outer = points(along_mm - 1.2 * np.tan(tilt) * np.cos(rotation), 1.2)
    bone = points(along_mm - 0.4 * np.tan(tilt) * np.cos(rotation), 0.4)
    bone[bone[..., 0] < landmarks[:, 1, :1]] = np.nan
    return Anatomy(landmarks, outer, points(along_mm, 0), bone, rootward=1)


@given(tilt_deg=st.floats(-30, 30), rotation_deg=st.sampled_from([-25, -12, 0, 12, 25]))
def test_lengths_do_not_depend_on_the_pose(tilt_deg, rotation_deg):
    anatomy = flat_site(tilt_deg, rotation_deg)
    pose = estimate_pose(anatomy)
    assert (pose.tilt_deg, pose.rotation_deg) == pytest.approx((tilt_deg, rotation_deg), abs=0.01)
    distances = measure_distances(anatomy, pose)
    assert {name: lengths_mm[30] for name, lengths_mm in vars(distances).items()} == pytest.approx(
        {
            "distance_mm": 3,
            "bone_level_mm": 4,
            "recession_mm": 1,
            "shortest_distance_mm": np.hypot(3, 0.4),
            "gingival_thickness_mm": 0.8,
        },
        abs=0.01,
    )
