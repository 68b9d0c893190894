"""Line errors, refusals, pose and rectification, on data that the shipped networks were not trained on."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipelines.findings import Skip
from pipelines.periodontal.measure.refusals import Refusal
from pipelines.periodontal.prepare.rectification import Rectification
from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.simulator.anatomy import Site
from pipelines.periodontal.simulator.materials import Layer
from pipelines.periodontal.simulator.view import Pose
from pipelines.periodontal.training.evaluation import evaluate
from pipelines.periodontal.vocabulary import GINGIVA_INDEX, Landmark, Scene
from tests.pipelines.periodontal.outside import PHANTOMS, read_grid, read_phantom, real_b_scans
from tests.pipelines.periodontal.phantom import make_phantom, make_retina
from tests.pipelines.periodontal.scans import labelled, per_b_scan, run, shaken, small_scan
from tests.pipelines.periodontal.scoring import (
    LINES,
    all_truth,
    line_cell,
    print_heading,
    print_row,
    unseen_scans,
    visible_truth,
)

SEEDS = range(100, 120)


def line_errors(data, own):
    print_heading(
        "Mean absolute error, share answered, share within 0.5 mm",
        "Data",
        "Gumline",
        "Crest",
        "CEJ",
        "Distance",
    )
    outside = {name: read_phantom(data, name) for name in PHANTOMS}
    sets = {f"Outside phantom {name}": [(run(volume), truth)] for name, (volume, truth) in outside.items()}
    sets["Slab simulator, 20 scans"] = [
        (run(each.volume), all_truth(each)) for each in map(make_phantom, SEEDS)
    ]
    sets[f"Training simulator, {len(own)} new scans"] = [
        (findings, visible_truth(scan)) for scan, findings in own
    ]
    for name, outcomes in sets.items():
        print_row(name, *(line_cell(outcomes, key) for key in LINES))


def overlaps():
    """Tissue too deep to be seen is left unlabelled, and counts here as missed."""
    scans = (labelled(make_phantom(seed, b_scans=4), range(4)) for seed in SEEDS)
    iou = evaluate(scans, load_model().networks).iou
    print("\nIoU on the slab simulator:", ", ".join(f"{tissue} {share:.2f}" for tissue, share in iou.items()))


def hidden_crests(own):
    hidden = np.concatenate([scan.visibility[:, Landmark.CREST] == 0 for scan, _ in own])
    errors_mm = np.concatenate([per_b_scan(findings, "crest_mm") - scan.crest_mm for scan, findings in own])[
        hidden
    ]
    print(
        f"\nOf {hidden.sum()} B-scans with a crest too faint to count as visible, or none, "
        f"{np.isfinite(errors_mm).sum()} were answered, "
        f"{np.sum(np.abs(errors_mm) > 0.5)} of them over 0.5 mm off."
    )


def true_lengths(scan, findings):
    """For each measure, the simulator's length and ours in each B-scan."""
    rootward = np.sign(scan.crest_mm - scan.gumline_mm)
    a_lines = np.searchsorted(scan.scanner.x_mm, scan.crest_mm + 0.5 * rootward).clip(
        max=scan.scanner.a_lines - 1
    )
    tops_mm = scan.view.tops_mm[:, np.arange(len(a_lines)), a_lines]
    squared = np.cos(np.radians(findings.details["tilt_deg"]))
    thickness_mm = (tops_mm[Layer.BONE] - tops_mm[Layer.EPITHELIUM]) / GINGIVA_INDEX * squared
    gumline_mm, crest_mm, cej_mm = scan.view.along_tooth_mm.T
    return {
        "gumline-crest": (scan.distance_mm, per_b_scan(findings, "distance_mm")),
        "cej-crest": (crest_mm - cej_mm, per_b_scan(findings, "bone_level_mm")),
        "recession": (gumline_mm - cej_mm, per_b_scan(findings, "recession_mm")),
        "gum-thickness": (thickness_mm, per_b_scan(findings, "gingival_thickness_mm")),
    }


def reported_values(own):
    print_heading(
        "Reported values", "Value", "Count", "Mean error", "Largest", "Mean uncertainty", "Truth within it"
    )
    rows = {}
    for scan, findings in ((scan, findings) for scan, findings in own if not findings.reason):
        lengths, b_scans = true_lengths(scan, findings), np.arange(scan.scanner.b_scans)
        regions = dict(zip(findings.details["thirds"], np.array_split(b_scans, 3), strict=True)) | {
            "scan": b_scans
        }
        for each in findings.measurements:
            if each.value is not None and each.measure.key in lengths and each.region.key in regions:
                truth_mm, ours_mm = (row[regions[each.region.key]] for row in lengths[each.measure.key])
                error_mm = abs(each.value - np.median(truth_mm[np.isfinite(ours_mm)]))
                name = each.measure.name + ("" if each.region.key == "scan" else ", thirds")
                rows.setdefault(name, []).append((error_mm, each.uncertainty))
    for name, pairs in rows.items():
        errors_mm, uncertainties_mm = np.transpose(pairs)
        lengths = (f"{mm:.2f} mm" for mm in (errors_mm.mean(), errors_mm.max(), uncertainties_mm.mean()))
        print_row(name, len(pairs), *lengths, f"{np.mean(errors_mm <= uncertainties_mm):.1%}")


def pose_agreement():
    print_heading(
        "The same site, held level and at an angle",
        "Simulator and angle",
        "Measured",
        "Mean change",
        "Largest",
    )

    def medians(volumes):
        return np.array([run(volume).details["median_distance_mm"] for volume in volumes], float)

    def ours(**angles):
        pose = Pose(gumline_at_mm=2.8, standoff_mm=0.3, **angles)
        return medians(small_scan(seed, pose=pose).volume for seed in SEEDS[:8])

    def slabs(**angles):
        return medians(make_phantom(seed, b_scans=6, **angles).volume for seed in SEEDS[:8])

    for name, simulate, angle, degrees in (
        ("Training, tilt", ours, "tilt_deg", 20),
        ("Training, tilt", ours, "tilt_deg", 30),
        ("Training, rotation", ours, "rotation_deg", 20),
        ("Slab, tilt", slabs, "tilt_deg", 20),
    ):
        changes_mm = np.abs([simulate(**{angle: degrees}), simulate(**{angle: -degrees})] - simulate())
        measured = f"{np.isfinite(changes_mm).sum()} of {changes_mm.size}"
        print_row(
            f"{name} ±{degrees}°",
            measured,
            f"{np.nanmean(changes_mm):.2f} mm",
            f"{np.nanmax(changes_mm):.2f} mm",
        )


def refusals(data):
    print_heading("Scans that must get no distance", "Scans", "Count", "With any distance", "Outcomes")
    rng = np.random.default_rng(0)
    for name, volumes in {
        "Real B-scans, 3 at 4 assumed depth scales": real_b_scans(data),
        "No bone, training simulator": (small_scan(s, site=Site(s, bone_shows=False)).volume for s in SEEDS),
        "No bone, slab simulator": (make_phantom(seed, b_scans=6, bone=False).volume for seed in SEEDS),
        "No gum, slab simulator": (make_phantom(seed, b_scans=6, gum=False).volume for seed in SEEDS),
        "Only noise": (scan.volume for scan in unseen_scans(10, Scene.NOISE)),
        "Other tissue, training simulator": (scan.volume for scan in unseen_scans(20, Scene.OTHER_TISSUE)),
        "Retina, slab simulator": (make_retina(seed, b_scans=4) for seed in SEEDS[:10]),
        "Shaking by 0.25 mm": (shaken(small_scan(s).volume, 1, rng.normal(0, 6, 24)) for s in SEEDS[:10]),
        "No spacing": (replace(small_scan(seed).volume, spacing=None) for seed in SEEDS[:3]),
    }.items():
        outcomes = [run(volume) for volume in volumes]
        ours = [each for each in outcomes if not isinstance(each, Skip)]
        answered = sum(np.isfinite(per_b_scan(each, "distance_mm")).any() for each in ours)
        reasons = Counter(
            Refusal(each.reason).name.lower() if each.reason else "measured" for each in outcomes
        )
        print_row(
            name,
            len(outcomes),
            answered,
            ", ".join(f"{key.replace('_', ' ')} {n}" for key, n in reasons.items()),
        )


def crowns():
    scans = (small_scan(s, b_scans=12, site=Site(s, crowned=True, recession_mm=s % 3 - 0.8)) for s in SEEDS)
    answered = np.isfinite([per_b_scan(run(scan.volume), "cej_mm") for scan in scans])
    print(f"\nA CEJ was reported for {answered.any(axis=1).sum()} of {len(answered)} crowned teeth.")


def rectification(data):
    pixels, grid_mm = read_grid(data, "check")
    errors_mm = np.hypot(*(Rectification(*read_grid(data, "fit")).to_grid_mm(pixels) - grid_mm).T)
    print(f"\nRectification of a real scanner: mean error {errors_mm.mean():.4f} mm on its check points.")


def main():
    data = Path(os.environ["GUMLINE_EVAL_DATA"])
    own = [(scan, run(scan.volume)) for scan in unseen_scans(150)]
    measurable = [(scan, findings) for scan, findings in own if not isinstance(findings, Skip)]
    line_errors(data, own)
    overlaps()
    hidden_crests(measurable)
    reported_values(measurable)
    pose_agreement()
    refusals(data)
    crowns()
    rectification(data)


if __name__ == "__main__":
    main()
