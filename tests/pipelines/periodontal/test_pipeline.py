import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.findings import Skip, Status
from pipelines.images import Context, Spacing, Volume
from pipelines.periodontal.measure.refusals import Refusal
from pipelines.periodontal.pipeline import analyse, refuse
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.simulator.anatomy import Site
from pipelines.periodontal.simulator.scanner import Scanner
from pipelines.periodontal.simulator.view import Pose
from tests.pipelines.periodontal.outside import PHANTOMS, read_phantom, real_b_scans
from tests.pipelines.periodontal.phantom import make_phantom, make_retina
from tests.pipelines.periodontal.scans import per_b_scan, run, small_scan, values_of

LIMITS_MM = {"gumline_mm": 0.05, "crest_mm": 0.10, "cej_mm": 0.15, "distance_mm": 0.12}


def assert_accurate(findings, truth):
    for key, limit_mm in LIMITS_MM.items():
        errors_mm = np.abs(per_b_scan(findings, key) - truth[key])
        assert np.isfinite(errors_mm).mean() >= 0.85, key
        assert np.nanmean(errors_mm) <= limit_mm, key
        assert np.nanmax(errors_mm) <= 0.5, key


def test_lines_are_where_the_simulator_put_them(scan, findings):
    assert_accurate(findings, {key: getattr(scan, key) for key in LIMITS_MM})


def test_a_simulator_that_it_was_not_trained_on_is_measured():
    phantoms = [make_phantom(seed, b_scans=8) for seed in range(4)]
    for phantom in phantoms:
        median_mm = run(phantom.volume).details["median_distance_mm"]
        assert median_mm == pytest.approx(np.median(phantom.distance_mm), abs=0.12)


@pytest.mark.eval_data
@pytest.mark.parametrize("name", PHANTOMS)
def test_outside_phantoms_meet_the_accuracy_targets(eval_data, name):
    volume, truth = read_phantom(eval_data, name)
    assert_accurate(run(volume), truth)


@pytest.mark.eval_data
def test_real_b_scans_without_a_margin_get_no_distance(eval_data):
    outcomes = [run(volume) for volume in real_b_scans(eval_data)]
    assert outcomes
    assert all(isinstance(each, Skip) or each.details["distance_mm"] == [None] for each in outcomes)


@pytest.mark.parametrize(
    "pose",
    [
        Pose(tilt_deg=20, standoff_mm=0.4),
        Pose(tilt_deg=-20, standoff_mm=0.4),
        Pose(rotation_deg=20),
        Pose(rotation_deg=-20, crown_last=True),
    ],
)
def test_the_way_the_probe_is_held_does_not_change_the_distance(findings, pose):
    held = run(small_scan(pose=pose).volume)
    assert held.details["median_distance_mm"] == pytest.approx(
        findings.details["median_distance_mm"], abs=0.15
    )


@pytest.mark.parametrize("rotation_deg", [20, 30, 45])
def test_rotation_in_a_short_sweep_is_corrected_or_refused(rotation_deg):
    scan = small_scan(pose=Pose(rotation_deg=rotation_deg), scanner=Scanner(sweep_mm=2.8))
    findings = run(scan.volume)
    if findings.reason:
        assert rotation_deg > 20
        assert "rotated" in findings.reason
    else:
        assert findings.details["median_distance_mm"] == pytest.approx(np.median(scan.distance_mm), abs=0.2)


@pytest.mark.parametrize(("scale", "bits"), [("amplitude", 8), ("intensity", 16), ("log", 16)])
def test_storage_does_not_change_the_distance(findings, scale, bits):
    stored = run(small_scan(scanner=Scanner(scale=scale, bits=bits)).volume)
    assert stored.details["median_distance_mm"] == pytest.approx(
        findings.details["median_distance_mm"], abs=0.06
    )


def test_the_other_jaw_gives_the_same_lengths(scan, findings):
    mirrored = run(replace(scan.volume, samples=scan.volume.samples[..., ::-1]))
    assert values_of(mirrored) == pytest.approx(values_of(findings), abs=0.04)


def test_one_b_scan_is_enough():
    scan = small_scan(b_scans=1)
    findings = run(scan.volume)
    assert findings.details["median_distance_mm"] == pytest.approx(scan.distance_mm[0], abs=0.15)
    assert set(findings.details["thirds"].values()) == {None}


def test_recession_and_bone_level_show_loss_that_the_distance_hides():
    values = values_of(
        run(small_scan(site=Site(1, distance_mm=2.5, recession_mm=1.5), pose=Pose(3.8)).volume)
    )
    assert values["gumline-crest", "scan"] == pytest.approx(2.5, abs=0.25)
    assert values["recession", "scan"] == pytest.approx(1.5, abs=0.25)
    assert values["cej-crest", "scan"] == pytest.approx(4.0, abs=0.25)


def test_the_worst_value_shows_a_local_defect():
    scan = small_scan(b_scans=64, site=Site(1, distance_mm=2.5, defect_mm=1.5))
    details = run(scan.volume).details
    assert details["worst_distance_mm"] == pytest.approx(scan.distance_mm.max(), abs=0.25)
    assert details["worst_distance_mm"] > details["median_distance_mm"] + 1


@pytest.mark.parametrize("seed", range(3))
def test_a_crowns_margin_is_not_the_cej(seed):
    findings = run(small_scan(seed, b_scans=12, site=Site(seed, crowned=True, recession_mm=0.5)).volume)
    assert np.isfinite(per_b_scan(findings, "gumline_mm")).any()
    assert np.isnan(per_b_scan(findings, "cej_mm")).all()


@pytest.mark.parametrize("spacing_known", [True, False])
def test_a_retina_is_skipped(spacing_known):
    retina = make_retina(0, b_scans=3)
    assert run(retina if spacing_known else replace(retina, spacing=None)) == Skip(Refusal.OTHER_TISSUE)


def test_other_tissue_from_a_declared_dental_scanner_is_not_measured():
    assert (
        analyse(make_retina(0, b_scans=3), Settings(), Context(declared=True)).reason == Refusal.OTHER_TISSUE
    )


def test_frames_that_make_no_volume_can_be_refused():
    findings = refuse("B-scans are missing.")
    assert (findings.status, findings.reason) == (Status.NOT_MEASURED, "B-scans are missing.")
    assert findings.details["distance_mm"] == []


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 200), st.integers(1, 200)),
    dtype=st.sampled_from(["uint8", "uint16", "int16", "float32"]),
    brightest=st.sampled_from([1, 2, 256]),
    spacing=st.none()
    | st.builds(Spacing, st.floats(0.01, 0.08), st.floats(0.02, 0.08), st.none() | st.floats(0.001, 2)),
)
def test_noise_of_any_size_gets_a_reason_and_plain_json(shape, dtype, brightest, spacing):
    findings = run(Volume(np.random.default_rng(0).integers(brightest, size=shape).astype(dtype), spacing))
    if not isinstance(findings, Skip):
        assert findings.status == Status.NOT_MEASURED
        assert json.loads(json.dumps(findings.details, allow_nan=False))["distance_mm"] == [None] * shape[0]
