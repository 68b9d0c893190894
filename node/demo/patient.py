"""A simulated mouth at three visits, and repeat scans from the same simulated scanner."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from node.demo.samples import SUBJECT, Sample, write_photo, write_scan
from pipelines.periodontal.simulator.anatomy import Site
from pipelines.periodontal.simulator.view import Pose
from pipelines.periodontal.simulator.volume import SimulatedScan, simulate_volume
from pipelines.teeth import Tooth

LOSING_BONE, HIDDEN_ONCE = Tooth("FDI", 36), Tooth("FDI", 16)
REPEATED_SITES = 15  # fewer are too few to rely on

_DAYS_AGO = (364, 182, 0)
_SITES = {  # at each visit
    LOSING_BONE: [Site(3, distance_mm=mm) for mm in (3.0, 3.5, 4.2)],
    Tooth("FDI", 11): [Site(2, distance_mm=2.9)] * 3,
    HIDDEN_ONCE: [Site(4, distance_mm=3.4, bone_shows=shows) for shows in (True, True, False)],
}
_COVERAGE_PERCENT = {Tooth("FDI", 11): (38, 22, 9), Tooth("FDI", 41): (24, 27, 25)}
_PHOTO_SEEDS = (3, 4)  # which put a tooth at the picture's middle


def write_visits(folder: Path, today: date) -> Iterator[Sample]:
    for visit, days_ago in enumerate(_DAYS_AGO):
        subject = replace(SUBJECT, taken_on=today - timedelta(days_ago), surface="buccal")
        for tooth, sites in _SITES.items():
            path = folder / f"{subject.taken_on}-oct-{tooth.number}.dcm"
            yield write_scan(path, _scan(sites[visit], visit), replace(subject, tooth=tooth))
        for seed, (tooth, percents) in zip(_PHOTO_SEEDS, _COVERAGE_PERCENT.items(), strict=True):
            path = folder / f"{subject.taken_on}-photo-{tooth.number}.dcm"
            yield write_photo(path, seed, replace(subject, tooth=tooth), coverage_percent=percents[visit])


def write_repeats(folder: Path) -> None:
    """Two scans each of other mouths, as `gumline evaluate periodontal --repeats` takes them."""
    for number in range(1, REPEATED_SITES + 1):
        site, subject = Site(100 + number, 2.6 + 0.08 * number), replace(SUBJECT, id=f"SIM-REPEAT-{number}")
        for take in (1, 2):
            write_scan(folder / f"site-{number}" / f"{take}.dcm", _scan(site, take), subject)


def _scan(site: Site, take: int) -> SimulatedScan:
    """Each take has its own speckle, and the probe is held a little differently. Small, to be quick."""
    seed = 10 * site.seed + take
    rng = np.random.default_rng(seed)
    pose = Pose(off_centre_mm=rng.normal(0, 0.3), tilt_deg=rng.normal(0, 4), rotation_deg=rng.normal(0, 3))
    return simulate_volume(seed, b_scans=24, depth_samples=384, a_lines=200, site=site, pose=pose)
