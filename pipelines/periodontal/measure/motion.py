"""Movement during a scan. A gumline is smooth, so where it shakes or steps, the probe did."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import savgol_filter

from pipelines.periodontal.prepare.region import Region
from pipelines.periodontal.segment.lines import PLAUSIBLE, b_scans_in, running_median
from pipelines.periodontal.segment.segmentation import Segmentation
from pipelines.periodontal.vocabulary import Landmark

SMOOTH_OVER_MM = 1.5
FEWEST_B_SCANS = 7
SIGMA_PER_MEDIAN = 1.48  # of a normal error's size


@dataclass(frozen=True)
class Motion:
    """Along the B-scans or in depth, whichever is greater, beyond what a smooth shape explains."""

    tremor_mm: float = 0  # its standard deviation
    jolt_mm: float = 0  # the largest step that lasts


def measure_motion(region: Region, segmentation: Segmentation) -> Motion:
    known = np.flatnonzero(segmentation.confidence[:, Landmark.GUMLINE] >= PLAUSIBLE)
    if len(known) < FEWEST_B_SCANS:
        return Motion()
    width = min(len(known), max(FEWEST_B_SCANS, b_scans_in(SMOOTH_OVER_MM, region.grid.spacing.b_scan_mm)))
    tremors_mm, jolts_mm = [], []
    for track_mm in region.to_mm(segmentation.points)[known, Landmark.GUMLINE].T:
        filled_mm = np.interp(np.arange(known[0], known[-1] + 1), known, track_mm)
        wobble_mm = (filled_mm - savgol_filter(filled_mm, width, 2))[known - known[0]]
        tremors_mm.append(SIGMA_PER_MEDIAN * np.median(np.abs(wobble_mm)))
        steps_mm = np.diff(running_median(filled_mm, 3))
        jolts_mm.append(np.abs(steps_mm - running_median(steps_mm, 5)).max())
    return Motion(float(max(tremors_mm)), float(max(jolts_mm)))
