"""From lengths per B-scan to the few values that a report carries."""

from dataclasses import dataclass

import numpy as np

from pipelines.findings import Concept, Measure
from pipelines.periodontal.measure.distances import Distances
from pipelines.periodontal.measure.refusals import LEAST_MEASURED_SHARE
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.measures import BONE_LEVEL, DISTANCE, RECESSION, SCAN, SHORTEST, THICKNESS, WORST
from pipelines.periodontal.segment.lines import b_scans_in, running_median
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.vocabulary import Floats, Indices, Landmark

THIRD_KEYS = ("first-third", "middle-third", "last-third")

SUSTAINED_MM = 0.5
# Errors that the network's own spread does not show, as standard deviations.
SCALE_ERROR, FIXED_ERROR_MM = 0.015, 0.04
ROTATION_ERROR = 0.1  # radians; it moves the far end of a length sideways, along its line

ENDS = {
    DISTANCE: [Landmark.GUMLINE, Landmark.CREST],
    BONE_LEVEL: [Landmark.CEJ, Landmark.CREST],
    RECESSION: [Landmark.CEJ, Landmark.GUMLINE],
    SHORTEST: [Landmark.GUMLINE, Landmark.CREST],
    THICKNESS: [Landmark.CREST],
}


@dataclass(frozen=True)
class Length:
    measure: Measure
    region: Concept
    mm: float
    uncertainty_mm: float
    b_scan: int  # the one to show it on


def summarise(survey: Survey, distances: Distances, settings: Settings) -> list[Length]:
    """Each value that enough B-scans support: the median distance first, and nothing without it."""
    b_scans = np.arange(len(distances.distance_mm))
    pitch_mm = survey.region.grid.spacing.b_scan_mm
    values: list[Length] = []

    def add(measure: Measure, region: Concept, lengths_mm: Floats, among: Indices) -> None:
        known = among[np.isfinite(lengths_mm[among])]
        if not len(known) or len(known) < LEAST_MEASURED_SHARE * len(among):
            return
        mm = float(np.median(lengths_mm[known]))
        uncertainty_mm = _uncertainty_mm(survey, measure, mm, known)
        # A B-scan that is already shown is preferred, which keeps the key images few.
        misfit_mm = np.abs(lengths_mm[known] - mm) - 0.05 * np.isin(known, [value.b_scan for value in values])
        # The middle two of an even number tie, and the hardware's rounding must not choose between them.
        shown = int(known[misfit_mm.round(9).argmin()])
        values.append(Length(measure, region, round(mm, 2), round(uncertainty_mm, 2), shown))

    add(DISTANCE, SCAN, distances.distance_mm, b_scans)
    if values:
        if not has_blind_stretch(distances.distance_mm, pitch_mm):
            add(DISTANCE, WORST, distances.distance_mm, worst_stretch(distances.distance_mm, pitch_mm))
        for region, third in zip(thirds(settings), np.array_split(b_scans, 3), strict=True):
            if len(b_scans) >= 3:
                add(DISTANCE, region, distances.distance_mm, third)
        add(BONE_LEVEL, SCAN, distances.bone_level_mm, b_scans)
        add(SHORTEST, SCAN, distances.shortest_distance_mm, b_scans)
        add(THICKNESS, SCAN, distances.gingival_thickness_mm, b_scans)
        add(RECESSION, SCAN, distances.recession_mm, b_scans)
    return values


def worst_stretch(lengths_mm: Floats, pitch_mm: float | None) -> Indices:
    """The measured B-scans of the stretch, `SUSTAINED_MM` long, whose median is highest."""
    width, known = b_scans_in(SUSTAINED_MM, pitch_mm), np.isfinite(lengths_mm)
    support = np.convolve(np.pad(known, width // 2), np.ones(width), mode="valid")
    is_sustained = known & (support >= min(max(3, width / 2), support[known].max()))
    middle = np.where(is_sustained, running_median(lengths_mm, width), -np.inf).argmax()
    return np.flatnonzero(known & (np.abs(np.arange(len(known)) - middle) <= width // 2))


def has_blind_stretch(lengths_mm: Floats, pitch_mm: float | None) -> bool:
    """A sustained gap between measured B-scans, as where a deep defect's crest is out of reach."""
    gaps = np.diff(np.flatnonzero(np.isfinite(lengths_mm))) - 1
    return bool(
        (gaps * pitch_mm >= SUSTAINED_MM if pitch_mm else gaps >= b_scans_in(SUSTAINED_MM, None)).any()
    )


def thirds(settings: Settings) -> list[Concept]:
    """Thirds in the order of the B-scans. They are mesial and distal only if the profile says which."""
    first, last = {"first": ("Mesial", "Distal"), "last": ("Distal", "Mesial"), None: ("First", "Last")}[
        settings.mesial_side
    ]
    surface = f", {settings.surface}" if settings.surface else ""
    return [
        Concept(key, f"{name} third{surface}")
        for key, name in zip(THIRD_KEYS, (first, "Middle", last), strict=True)
    ]


def _uncertainty_mm(survey: Survey, measure: Measure, mm: float, b_scans: Indices) -> float:
    """Half the width of a 95% interval. Neighbours share their errors, so more B-scans do not narrow it."""
    spread_mm = np.median(np.linalg.norm(survey.lines.spread_mm[b_scans][:, ENDS[measure]], axis=1))
    far_end = survey.pose.to_tooth_frame(survey.anatomy.landmarks[b_scans, ENDS[measure][-1]])
    along_mm, across_mm, _ = far_end[np.isfinite(far_end).all(axis=1)].T
    slope = np.polyfit(across_mm, along_mm, 1)[0] if len(across_mm) > 2 else 0
    errors_mm = [spread_mm, SCALE_ERROR * mm, ROTATION_ERROR * slope * mm, FIXED_ERROR_MM]
    return 1.96 * float(np.linalg.norm(errors_mm))
