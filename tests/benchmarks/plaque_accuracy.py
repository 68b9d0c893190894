"""Plaque accuracy on real and simulated photos: `python -m tests.benchmarks.plaque_accuracy`.

GUMLINE_EVAL_DATA names the folder of real photos.
"""

import json
import os
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dicom_io.errors import InputError
from dicom_io.files import read_dataset
from dicom_io.photos import read_photo
from pipelines.findings import Findings
from pipelines.images import Context, Photo
from pipelines.plaque.arrays import Label, percent_of, resize
from pipelines.plaque.evaluation import compare
from pipelines.plaque.grades import GRADES, grade_of
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo
from tests.benchmarks.plaque_alterations import (
    COLOURS,
    FRAMES,
    as_jpeg,
    captioned,
    field_stop,
    grey_world,
    stopped,
)
from tests.benchmarks.plaque_painting import PAINTS, paint_from_the_left, paint_plaque

PROBE_CLASSES = ("background", "tooth", "plaque")
STOP_BLURS_PX = {"round field stop": 0, "the same, out of focus": 5}
CHANGES = {
    "mirrored": lambda rgb: rgb[:, ::-1],
    "turned by 90°": np.rot90,
    "halved": lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "JPEG quality 75": lambda rgb: as_jpeg(rgb, 75),
    "exposure down 20%": lambda rgb: (0.8 * rgb).round().astype(np.uint8),
}


def read_rgb(path):
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"))


def shrunk(rgb):
    """To about the working scale: altering photos at full size would take most of the run."""
    return resize(rgb, (640, round(640 * rgb.shape[0] / rgb.shape[1])))


def measured(rgb, *, declared=False):
    """The findings, or None if there is no BQI."""
    findings = analyse(Photo(np.ascontiguousarray(rgb)), Settings(), Context(declared=declared))
    return findings if isinstance(findings, Findings) and findings.details["bqi"] is not None else None


def bqi_of(rgb):
    return (findings := measured(rgb)) and findings.details["bqi"]


def tally(outcomes):
    return f"{sum(outcomes)}/{len(outcomes)} ({np.mean(outcomes):.1%})"


def score_real_photos(folder, entries):
    """Lists of true or false: measured, in range (of all, measured or not), and each class's probes."""
    scores = {name: [] for name in ("measured", "in range", *PROBE_CLASSES)}
    for entry in entries:
        findings = measured(read_rgb(folder / entry["file"]))
        low, high = entry["coverage"]
        scores["measured"].append(findings is not None)
        scores["in range"].append(findings is not None and low <= findings.details["bqi"] <= high)
        for x, y, name in entry["probes"] if findings else ():
            scores[name].append(findings.labels[y, x] == PROBE_CLASSES.index(name))
    return scores


def report_real_photos(folder, entries):
    print("Real photos with teeth")
    for name, outcomes in score_real_photos(folder, entries).items():
        print(f"  {name}: {tally(outcomes)}")


def summarise(pairs):
    """`pairs` are (ours or None, truth)."""
    agreement = compare(*zip(*(pair for pair in pairs if pair[0] is not None), strict=True))
    return (
        f"{agreement.photos}/{len(pairs)} measured, mean error {agreement.mean_absolute_error:.2f} points,"
        f" bias {agreement.bland_altman.bias:+.2f}, kappa {agreement.kappa:.3f}"
    )


def report_painted(folder, entries):
    graded, covered = ({paint: [] for paint in PAINTS} for _ in range(2))
    from_the_left = []
    for index, entry in enumerate(entry for entry in entries if entry["mask"]):
        rgb, teeth = read_rgb(folder / entry["file"]), read_rgb(folder / entry["mask"])[..., 0]
        if rgb.shape[1] > 1280:  # painting at full size would take most of the run
            rgb, teeth = CHANGES["halved"](rgb), CHANGES["halved"](teeth)
        for percent, paint in product([*np.arange(8) * 12.5, 90, 95, 100], PAINTS):
            painted = paint_plaque(rgb, teeth > 127, percent, paint, seed=[index, int(percent)])
            (graded if percent < 90 else covered)[paint].append((bqi_of(painted), percent))
        for percent in (25, 50, 75, 90):
            from_the_left.append((bqi_of(paint_from_the_left(rgb, teeth > 127, percent, "thin")), percent))
    print(f"Painted on real clean teeth, 0 to 87.5%: {summarise([p for ps in graded.values() for p in ps])}")
    for paint in PAINTS:
        given = [bqi for bqi, _ in covered[paint] if bqi is not None]
        lower = sorted(bqi for bqi in given if grade_of(bqi) != GRADES[-1])
        print(f"  {paint}: {summarise(graded[paint])}")
        print(
            f"    at 90 to 100%: {len(given) - len(lower)} top grade,"
            f" {len(covered[paint]) - len(given)} refused, {len(lower)} lower {lower}"
        )
    print(f"  thin, on whole teeth from the left, 25 to 90%: {summarise(from_the_left)}")


def report_changes(folder, entries):
    shifts = {name: [] for name in CHANGES}
    for entry in entries:
        rgb = read_rgb(folder / entry["file"])
        before = bqi_of(rgb)
        for name, change in CHANGES.items() if before is not None else ():
            after = bqi_of(change(rgb))
            shifts[name].append(np.nan if after is None else abs(after - before))
    print_shifts("Shift in BQI, in points", shifts)


def report_alterations(folder, entries):
    shifts = {name: [] for name in (*FRAMES, *STOP_BLURS_PX, *COLOURS)}
    for entry in entries:
        rgb = shrunk(read_rgb(folder / entry["file"]))
        if (before := measured(rgb)) is None:
            continue
        cases = {name: (alter(rgb), before.details["bqi"]) for name, alter in (FRAMES | COLOURS).items()}
        inside = field_stop(rgb)
        expected = percent_of(before.labels == Label.PLAQUE, inside & (before.labels != Label.BACKGROUND))
        cases |= {name: (stopped(rgb, blur_px), expected) for name, blur_px in STOP_BLURS_PX.items()}
        for name, (altered, expected) in cases.items():
            after = bqi_of(altered)
            shifts[name].append(np.nan if after is None else abs(after - expected))
    print_shifts("Shift in BQI with a frame or other colours, in points", shifts)


def print_shifts(title, shifts):
    print(title)
    for name, points in shifts.items():
        refused = np.isnan(points).sum()
        print(f"  {name}: mean {np.nanmean(points):.2f}, most {np.nanmax(points):.1f}, {refused} refused")


def readable_patterns(folder):
    for path in sorted(folder.glob("*.dcm")):
        try:
            yield read_photo(read_dataset(path)).rgb
        except InputError as error:
            print(f"  {path.name}: {error}")


def report_others(data, without_teeth):
    print("Given a BQI that should have none: by default | from a declared camera")
    patterns = list(readable_patterns(data / "dicom-colour"))
    white = [read_rgb(path) for path in sorted((data / "white-light").glob("*.jpg"))]
    close_ups = [np.array_split(np.array_split(rgb, 3)[1], 3, axis=1)[1].copy() for rgb in white]
    groups = {
        "white light": white,
        "their middle ninths, as close-ups": close_ups,
        "both, with blue text": [captioned(rgb, (60, 60, 255)) for rgb in white + close_ups],
        "white light, grey-world balance": [grey_world(rgb) for rgb in white],
        "close-ups, grey-world balance": [grey_world(rgb) for rgb in close_ups],
        "colour test patterns": patterns,
        "the same, enlarged": [
            cv2.resize(rgb, (800, 600), interpolation=cv2.INTER_NEAREST) for rgb in patterns
        ],
        "no natural tooth": [read_rgb(data / "qlf" / entry["file"]) for entry in without_teeth],
    }
    for name, pictures in groups.items():
        plain, declared = (
            tally([measured(rgb, declared=each) is not None for rgb in pictures]) for each in (False, True)
        )
        print(f"  {name}: {plain} | {declared}")


def report_simulated():
    print("Simulated photos of the whole varied range, with seeds that training never used")
    for camera in ("pale", "green", "neutral"):
        photos = (simulate_photo(seed, size_px=(640, 360), camera=camera, varied=True) for seed in range(50))
        print(f"  {camera}: {summarise([(bqi_of(each.photo.rgb), each.bqi) for each in photos])}")


def main():
    data = Path(os.environ["GUMLINE_EVAL_DATA"])
    entries = json.loads((data / "qlf" / "labels.json").read_text())
    with_teeth = [entry for entry in entries if entry["coverage"]]
    report_real_photos(data / "qlf", with_teeth)
    report_painted(data / "qlf", with_teeth)
    report_changes(data / "qlf", with_teeth)
    report_alterations(data / "qlf", with_teeth)
    report_others(data, [entry for entry in entries if not entry["coverage"]])
    report_simulated()


if __name__ == "__main__":
    main()
