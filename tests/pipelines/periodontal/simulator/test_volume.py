import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.periodontal.measure.masks import landmarks_in
from pipelines.periodontal.simulator.anatomy import Site
from pipelines.periodontal.simulator.scanner import Scanner, random_scanner
from pipelines.periodontal.simulator.view import Pose
from pipelines.periodontal.simulator.volume import simulate_any
from pipelines.periodontal.vocabulary import Landmark, Scene
from tests.pipelines.periodontal.scans import small_scan


def test_a_seed_gives_one_scan():
    first, again, other = (small_scan(seed, b_scans=2).volume.samples for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@given(seed=st.integers(0, 999), tilt_deg=st.floats(-20, 20), crown_last=st.booleans())
def test_the_truth_is_where_the_tissues_end(seed, tilt_deg, crown_last):
    scan = small_scan(seed, b_scans=1, pose=Pose(tilt_deg=tilt_deg, standoff_mm=0.2, crown_last=crown_last))
    ends_mm = landmarks_in(scan.labels(0))[:2, 0] * scan.volume.spacing.a_line_mm
    assert ends_mm == pytest.approx([scan.gumline_mm[0], scan.crest_mm[0]], abs=0.1)


def test_with_a_level_probe_the_distance_is_the_difference(scan):
    assert scan.distance_mm == pytest.approx(scan.crest_mm - scan.gumline_mm, abs=0.015)


def test_bone_is_hidden_when_it_has_no_contrast_or_no_light_reaches_it(scan):
    assert (scan.visibility[:, Landmark.CREST] == 1).all()
    for hidden in (small_scan(site=Site(1, bone_shows=False)), small_scan(scanner=Scanner(snr_db=0))):
        assert not hidden.visibility[:, Landmark.CREST].any()


@given(seed=st.integers(0, 999), b_scans=st.integers(1, 4), scene=st.sampled_from(Scene))
def test_any_scan_has_its_scanners_shape_and_truth_for_what_is_visible(seed, b_scans, scene):
    rng = np.random.default_rng(seed)
    scanner = random_scanner(rng, b_scans, sweep_mm=1, depth_pitch_mm=0.03)
    scan = simulate_any(scanner, rng, scene)
    assert scan.volume.samples.shape == (b_scans, scanner.depth_samples, scanner.a_lines)
    assert scan.volume.samples.dtype == f"uint{scanner.bits}"
    assert np.isfinite(scan.landmarks_mm[scan.visibility > 0]).all()
