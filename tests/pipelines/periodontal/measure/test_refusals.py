from dataclasses import replace

import numpy as np
import pytest

from pipelines.images import Spacing, Volume
from pipelines.periodontal.measure.refusals import Refusal
from pipelines.periodontal.simulator.anatomy import Site
from pipelines.periodontal.simulator.view import Pose
from tests.pipelines.periodontal.phantom import make_phantom
from tests.pipelines.periodontal.scans import per_b_scan, run, shaken, small_scan


def assert_refused(volume, refusal):
    findings = run(volume)
    assert findings.reason == refusal
    assert np.isnan(per_b_scan(findings, "distance_mm")).all()
    assert findings.details["median_distance_mm"] is findings.details["worst_distance_mm"] is None
    assert findings.panels
    assert "simulation only" in findings.caveats[0]
    return findings


def test_without_bone_the_gumline_is_still_reported():
    scan = small_scan(site=Site(1, bone_shows=False))
    findings = assert_refused(scan.volume, Refusal.NO_BONE)
    assert per_b_scan(findings, "gumline_mm") == pytest.approx(scan.gumline_mm, abs=0.1)
    assert np.isnan(per_b_scan(findings, "crest_mm")).all()
    assert set(np.unique(findings.labels)) == {0, 1, 2}


def test_a_crest_beyond_the_field_is_not_guessed():
    assert_refused(
        small_scan(site=Site(1, distance_mm=6), pose=Pose(gumline_at_mm=3.5)).volume, Refusal.NO_BONE
    )


def test_too_few_b_scans_with_bone_give_no_median(scan):
    hidden = small_scan(site=Site(1, distance_mm=float(np.median(scan.distance_mm)), bone_shows=False))
    samples = np.concatenate([scan.volume.samples[:8], hidden.volume.samples[8:]])
    findings = run(replace(scan.volume, samples=samples))
    assert findings.reason == Refusal.NO_BONE
    assert findings.details["measured_fraction"] == pytest.approx(1 / 3, abs=0.09)


def test_a_bare_tooth_has_no_margin():
    assert assert_refused(make_phantom(0, b_scans=6, gum=False).volume, Refusal.NO_MARGIN).labels is None


def test_gum_alone_has_no_margin():
    assert_refused(small_scan(pose=Pose(gumline_at_mm=-0.8)).volume, Refusal.NO_MARGIN)


@pytest.mark.parametrize(("axis", "samples"), [(0, 15), (1, 6)])
def test_a_shaking_probe_is_refused(scan, axis, samples):
    assert_refused(shaken(scan.volume, axis, np.random.default_rng(0).normal(0, samples, 24)), Refusal.MOTION)


def test_a_single_jolt_is_refused(scan):
    assert_refused(shaken(scan.volume, 1, [0] * 12 + [20] * 12), Refusal.MOTION)


def test_a_slight_tremor_is_measured(scan):
    assert run(shaken(scan.volume, 0, np.random.default_rng(0).normal(0, 2, 24))).reason is None


@pytest.mark.parametrize("pose", [Pose(tilt_deg=42, standoff_mm=0.2), Pose(rotation_deg=45, gumline_at_mm=3)])
def test_too_steep_an_angle_is_refused(pose):
    assert_refused(
        small_scan(site=Site(1, distance_mm=2, scallop_per_mm=0.01), pose=pose).volume, Refusal.TILT
    )


def test_noise_is_refused():
    noise = np.random.default_rng(0).rayleigh(300, (4, 400, 200)).astype(np.uint16)
    assert_refused(Volume(noise, Spacing(0.015, 0.04, 0.1)), Refusal.NOISE)


@pytest.mark.parametrize(
    ("spacing", "refusal"),
    [
        (None, Refusal.NO_SPACING),
        (Spacing(1, 1, 1), Refusal.ODD_SPACING),
        (Spacing(0.016, 0.004, 1), Refusal.ODD_SPACING),
    ],
)
def test_missing_or_impossible_spacing_gives_no_millimetres(scan, spacing, refusal):
    findings = assert_refused(replace(scan.volume, spacing=spacing), refusal)
    assert np.isnan(per_b_scan(findings, "gumline_mm")).all()
