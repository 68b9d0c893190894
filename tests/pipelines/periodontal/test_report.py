import json
import math
from dataclasses import replace

import numpy as np
import pytest

from pipelines.periodontal.report import NARROW_SWEEP, NO_B_SCAN_SPACING, WORST_UNSEEN
from pipelines.periodontal.simulator.anatomy import Site
from pipelines.periodontal.simulator.scanner import Scanner
from pipelines.periodontal.vocabulary import GINGIVA_INDEX, Tissue
from tests.pipelines.periodontal.scans import per_b_scan, run, small_scan, values_of


def test_the_headline_is_the_median_of_the_b_scans(findings):
    headline = findings.measurements[0]
    assert (headline.measure.key, headline.region.key) == ("gumline-crest", "scan")
    assert headline.value == findings.details["median_distance_mm"]
    assert headline.value == pytest.approx(np.nanmedian(per_b_scan(findings, "distance_mm")), abs=0.006)
    assert len(values_of(findings)) == len(findings.measurements)


def test_details_are_plain_json(findings):
    assert json.loads(json.dumps(findings.details, allow_nan=False)) == findings.details


def test_each_mark_is_as_long_as_its_value(findings):
    for each in findings.measurements:
        pixel_mm = findings.key_images[each.mark.key_image].pixel_mm
        assert math.dist(*each.mark.points) * pixel_mm == pytest.approx(abs(each.value), abs=0.01)


def test_each_thirds_uncertainty_covers_the_truth(scan, findings):
    thirds = [each for each in findings.measurements if each.region.key.endswith("third")]
    for each, truth_mm in zip(thirds, np.array_split(scan.distance_mm, 3), strict=True):
        assert abs(each.value - np.median(truth_mm)) <= each.uncertainty < 0.3


def test_thickness_is_corrected_for_refractive_index(scan, findings):
    a_lines = np.searchsorted(scan.scanner.x_mm, scan.crest_mm + 0.5)
    optical_mm = [
        np.sum(scan.labels(i)[:, at][: np.argmax(scan.labels(i)[:, at] == Tissue.BONE)] == Tissue.GINGIVA)
        for i, at in enumerate(a_lines)
    ]
    expected_mm = np.median(optical_mm) * scan.volume.spacing.depth_mm / GINGIVA_INDEX
    assert values_of(findings)["gum-thickness", "scan"] == pytest.approx(expected_mm, abs=0.07)


@pytest.mark.parametrize("tissue", [Tissue.GINGIVA, Tissue.BONE])
def test_labels_lie_on_the_sources_own_samples(scan, findings, tissue):
    assert findings.labels.shape == scan.volume.samples.shape
    ours, truth = findings.labels == tissue, np.stack([scan.labels(i) for i in range(24)]) == tissue
    assert (ours.any(axis=1) == truth.any(axis=1)).mean() > 0.98
    top_errors = np.abs(ours.argmax(axis=1) - truth.argmax(axis=1))[truth.any(axis=1)]
    assert np.median(top_errors) * scan.volume.spacing.depth_mm < 0.05


def test_sides_are_named_only_when_the_profile_gives_them(scan, findings):
    def third_names(findings):
        return [each.region.name for each in findings.measurements if each.region.key.endswith("third")]

    assert third_names(findings) == ["First third", "Middle third", "Last third"]
    named = run(scan.volume, mesial_side="last", surface="buccal")
    assert third_names(named) == ["Distal third, buccal", "Middle third, buccal", "Mesial third, buccal"]


def test_unknown_b_scan_spacing_drops_only_what_needs_it(scan):
    findings = run(replace(scan.volume, spacing=replace(scan.volume.spacing, b_scan_mm=None)))
    assert findings.reason is None
    assert ("gumline-bone-3d", "scan") not in values_of(findings)
    assert NO_B_SCAN_SPACING in findings.caveats


def test_a_third_without_bone_says_so_instead_of_going_missing(scan):
    hidden = small_scan(site=Site(1, distance_mm=float(np.median(scan.distance_mm)), bone_shows=False))
    samples = np.concatenate([scan.volume.samples[:16], hidden.volume.samples[16:]])
    findings = run(replace(scan.volume, samples=samples))
    absent = [each.region.key for each in findings.measurements if each.absent_reason]
    assert absent == ["last-third"]
    assert "a defect in the rest would be missed" in findings.caveats[-1]


def test_no_worst_value_is_given_where_the_crest_drops_out_of_sight(scan):
    hidden = small_scan(site=Site(1, distance_mm=float(np.median(scan.distance_mm)), bone_shows=False))
    samples = scan.volume.samples.copy()
    samples[10:14] = hidden.volume.samples[10:14]
    findings = run(replace(scan.volume, samples=samples))
    assert findings.details["median_distance_mm"] == pytest.approx(np.median(scan.distance_mm), abs=0.15)
    assert findings.details["worst_distance_mm"] is None
    assert WORST_UNSEEN in findings.caveats


def test_a_sweep_too_narrow_to_show_rotation_says_so(findings):
    assert NARROW_SWEEP in run(small_scan(b_scans=8, scanner=Scanner(sweep_mm=1.0)).volume).caveats
    assert NARROW_SWEEP not in findings.caveats
