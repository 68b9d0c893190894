"""Plaque accuracy on real and simulated photos: `python -m tests.benchmarks.plaque_accuracy`.

GUMLINE_EVAL_DATA names the folder of real photos. Every third file of each set is held out.
"""

import json
import os
import re
from collections import Counter
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dicom_io.errors import InputError
from dicom_io.reading.files import read_dataset
from dicom_io.reading.photos import read_photo
from pipelines.findings import UNSURE_LIGHT, Findings, Skip
from pipelines.images import Context, Photo
from pipelines.plaque.arrays import Label, percent_of, resize
from pipelines.plaque.fitting.evaluation import compare
from pipelines.plaque.measure.grades import GRADES, grade_of
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo
from tests.benchmarks.plaque_alterations import (
    CAMERAS,
    COLOURS,
    FRAMES,
    as_jpeg,
    captioned,
    field_stop,
    grey_world,
    stopped,
    with_gains,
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


def is_held_out(name):
    return int(re.search(r"\d+", name)[0]) % 3 == 0


def white_light_paths(data):
    return sorted(data.glob("white-light*/*.jpg"))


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


def answer(rgb, *, declared=False):
    outcome = analyse(Photo(np.ascontiguousarray(rgb)), Settings(), Context(declared=declared))
    if isinstance(outcome, Skip):
        return "unsure" if outcome.reason == UNSURE_LIGHT else "skipped"
    return str(outcome.status)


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
    declared = [measured(read_rgb(folder / each["file"]), declared=True) is not None for each in entries]
    print(f"  measured from a declared camera: {tally(declared)}")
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
    from_the_left, held_out = [], []
    for index, entry in enumerate(entry for entry in entries if entry["mask"]):
        rgb, teeth = read_rgb(folder / entry["file"]), read_rgb(folder / entry["mask"])[..., 0]
        if rgb.shape[1] > 1280:  # painting at full size would take most of the run
            rgb, teeth = CHANGES["halved"](rgb), CHANGES["halved"](teeth)
        for percent, paint in product([*np.arange(8) * 12.5, 90, 95, 100], PAINTS):
            painted = paint_plaque(rgb, teeth > 127, percent, paint, seed=[index, int(percent)])
            (graded if percent < 90 else covered)[paint].append(pair := (bqi_of(painted), percent))
            held_out += [pair] * bool(percent < 90 and is_held_out(entry["file"]))
        for percent in (25, 50, 75, 90):
            from_the_left.append((bqi_of(paint_from_the_left(rgb, teeth > 127, percent, "thin")), percent))
    print(f"Painted on real clean teeth, 0 to 87.5%: {summarise([p for ps in graded.values() for p in ps])}")
    print(f"  the held-out photos among them: {summarise(held_out)}")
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
    shifts = {name: [] for name in (*CAMERAS, *FRAMES, *STOP_BLURS_PX, *COLOURS)}
    for entry in entries:
        rgb = shrunk(read_rgb(folder / entry["file"]))
        if (before := measured(rgb)) is None:
            continue
        cases = {
            name: (alter(rgb), before.details["bqi"]) for name, alter in (CAMERAS | FRAMES | COLOURS).items()
        }
        inside = field_stop(rgb)
        expected = percent_of(before.labels == Label.PLAQUE, inside & (before.labels != Label.BACKGROUND))
        cases |= {name: (stopped(rgb, blur_px), expected) for name, blur_px in STOP_BLURS_PX.items()}
        for name, (altered, expected) in cases.items():
            after = bqi_of(altered)
            shifts[name].append(np.nan if after is None else abs(after - expected))
    print_shifts("Shift in BQI with a frame or other colours, in points", shifts)


def reframed_teeth(rgb, shift_share):
    """Aims at each whole tooth under a number, and then further along. For each such photo, whether the
    number stayed on its tooth; None where it was given to no tooth."""
    whole = measured(rgb)
    centres_px = np.array([tooth["centre_px"] for tooth in whole.details["teeth"]] if whole else [])
    rows, columns = rgb.shape[:2]
    for index, (x, y) in enumerate(centres_px):
        for along in (-shift_share, 0, shift_share):
            middle = x + along * columns
            half_px = np.array([min(middle, columns - middle), min(y, rows - y)], int)
            if (half_px < (0.3 * columns, 0.3 * rows)).any():
                continue
            left, top = corner = np.array([middle, y], int) - half_px
            crop = np.ascontiguousarray(rgb[top : top + 2 * half_px[1], left : left + 2 * half_px[0]])
            findings = analyse(Photo(crop), Settings(), Context(tooth="FDI 11"))
            teeth = findings.details["teeth"] if isinstance(findings, Findings) else ()
            named = [corner + tooth["centre_px"] for tooth in teeth if "number" in tooth]
            yield along, bool(np.hypot(*(centres_px - named[0]).T).argmin() == index) if named else None


def report_reframing(folder, entries):
    outcomes = Counter(
        (along != 0, stayed)
        for entry in entries
        for along, stayed in reframed_teeth(shrunk(read_rgb(folder / entry["file"])), 0.06)
    )
    for is_shifted, name in enumerate(("Aimed at a tooth", "Aimed 6% of the photo further along")):
        right, wrong, asked = (outcomes[is_shifted, each] for each in (True, False, None))
        print(f"{name}: the number is on that tooth {right}, on another {wrong}, on none {asked}")


def print_shifts(title, shifts):
    print(title)
    for name, points in shifts.items():
        given = np.array(points)[~np.isnan(points)]
        shift = f"mean {given.mean():.2f}, most {given.max():.1f}, " if given.size else ""
        print(f"  {name}: {shift}{len(points) - given.size} of {len(points)} refused")


def readable_patterns(folder):
    for path in sorted(folder.glob("*.dcm")):
        try:
            yield read_photo(read_dataset(path)).rgb
        except InputError as error:
            print(f"  {path.name}: {error}")


def report_others(data, white_paths, without_teeth):
    print("Photos that should get no BQI: by default | from a declared camera")
    white = [shrunk(read_rgb(path)) for path in white_paths]
    close_ups = [np.array_split(np.array_split(rgb, 3)[1], 3, axis=1)[1].copy() for rgb in white]
    close_ups = [rgb for rgb in close_ups if min(rgb.shape[:2]) >= 120]
    print_answers(
        {
            "white light": map(read_rgb, white_paths),
            "their middle ninths, as close-ups": close_ups,
            "white light, with blue text": [captioned(rgb, (60, 60, 255)) for rgb in white],
            "white light, with a green cast": [with_gains(rgb, (0.8, 1, 0.9)) for rgb in white],
            "white light, grey-world balance": map(grey_world, white),
            "close-ups, grey-world balance": map(grey_world, close_ups),
            "no natural tooth": [read_rgb(data / "qlf" / entry["file"]) for entry in without_teeth],
        }
    )


def report_patterns(data):
    patterns = list(readable_patterns(data / "dicom-colour"))
    enlarged = [cv2.resize(rgb, (800, 600), interpolation=cv2.INTER_NEAREST) for rgb in patterns]
    print_answers({"colour test patterns": patterns, "the same, enlarged": enlarged})


def print_answers(groups):
    for name, pictures in groups.items():
        plain, declared = Counter(), Counter()
        for rgb in pictures:
            plain[by_default := answer(rgb)] += 1
            declared[answer(rgb, declared=True) if by_default == "unsure" else by_default] += 1
        print(f"  {name}: {dict(plain)} | {dict(declared)}")


def report_simulated():
    print("Simulated photos of the whole varied range, with seeds that training never used")
    for camera in ("pale", "green", "neutral"):
        photos = (simulate_photo(seed, size_px=(640, 360), camera=camera, varied=True) for seed in range(50))
        print(f"  {camera}: {summarise([(bqi_of(each.photo.rgb), each.bqi) for each in photos])}")


def main():
    data = Path(os.environ["GUMLINE_EVAL_DATA"])
    entries = json.loads((data / "qlf" / "labels.json").read_text())
    for held_out in (True, False):
        print("\n== Held out ==" if held_out else "\n== Used in tuning ==")
        part = [entry for entry in entries if is_held_out(entry["file"]) == held_out]
        for report in (report_real_photos, report_changes, report_alterations, report_reframing):
            report(data / "qlf", [entry for entry in part if entry["coverage"]])
        white_paths = [path for path in white_light_paths(data) if is_held_out(path.name) == held_out]
        report_others(data, white_paths, [entry for entry in part if not entry["coverage"]])
    print("\n== All ==")
    report_painted(data / "qlf", [entry for entry in entries if entry["coverage"]])
    report_patterns(data)
    report_simulated()


if __name__ == "__main__":
    main()
