"""From a survey to findings: measurements with their marks, details, pictures and caveats."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from math import isnan
from typing import Any

import numpy as np

from pipelines.findings import Algorithm, Findings, Measurement, Panel
from pipelines.periodontal.measure.distances import Distances
from pipelines.periodontal.measure.labels import seen_labels, to_source
from pipelines.periodontal.measure.pose import NARROWEST_SWEEP_MM
from pipelines.periodontal.measure.refusals import refuse_survey
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.measure.values import Length, has_blind_stretch, summarise, thirds
from pipelines.periodontal.measures import DISTANCE, SCAN, WORST
from pipelines.periodontal.pictures.b_scan import BScanPicture
from pipelines.periodontal.pictures.overview import profile_panel, projection_panel
from pipelines.periodontal.pictures.style import LANDMARK_NAMES, SEGMENTS
from pipelines.periodontal.prepare.batches import on_every_core
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.segment.lines import PLAUSIBLE
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.vocabulary import Bytes, Floats, Landmark

ALGORITHM = Algorithm("Gumline periodontal", "1")
SIMULATION_ONLY = "The shipped model was validated on simulation only, not on patients."
FINE_TUNED = "These values come from weights that the site supplied, and rest on the site's own validation."
NOT_A_DIAGNOSIS = "These distances are not pocket depth, attachment level or a diagnosis."
NO_B_SCAN_SPACING = "The spacing between B-scans is unknown, so a rotated probe was not corrected for."
THIRD_UNSEEN = "The gumline or the crest is not visible in most of this third; centre the probe on it."
WORST_UNSEEN = "The crest is out of sight over part of the scan, which can mean a deep defect; probe there."
NARROW_SWEEP = "The scan is too narrow to show a rotated probe, which would lengthen the values."
MOTION_UNJUDGED = "Movement of the probe could not be judged where the gumline was drawn by hand."
WELL_COVERED_SHARE = 0.9


@dataclass(frozen=True)
class Reading:
    """What may be said of a survey, before anything is drawn."""

    distances: Distances
    values: list[Length]
    measurements: tuple[Measurement, ...]  # without marks
    caveats: tuple[str, ...]


def algorithm_of(model_name: str, calibration: Calibration) -> Algorithm:
    return replace(ALGORITHM, model=model_name, calibration=calibration.digest)


def read_survey(survey: Survey, settings: Settings) -> Reading:
    b_scans, refusal = len(survey.outer_mm), refuse_survey(survey)
    distances = survey.distances if not refusal or refusal.keeps_distances else Distances.none(b_scans)
    values = summarise(survey, distances, settings)
    measurements = [Measurement(v.measure, v.region, v.mm, uncertainty=v.uncertainty_mm) for v in values]
    caveats = _caveats(settings) + _hand_caveats(survey)
    if refusal:
        measurements.insert(0, Measurement(DISTANCE, SCAN, None, absent_reason=refusal.value))
    else:
        unseen = {WORST: WORST_UNSEEN} | dict.fromkeys(thirds(settings) if b_scans >= 3 else (), THIRD_UNSEEN)
        measured = {value.region for value in values}
        measurements += [
            Measurement(DISTANCE, region, None, absent_reason=reason)
            for region, reason in unseen.items()
            if region not in measured
        ]
        caveats += _measurement_caveats(survey, _measured_share(distances))
    return Reading(distances, values, tuple(measurements), caveats)


def report(survey: Survey, algorithm: Algorithm, settings: Settings, calibration: Calibration) -> Findings:
    """The findings of a scan whose lines can be trusted, whether or not it gets a distance."""
    reading = read_survey(survey, settings)
    distances, values = reading.distances, reading.values
    labels = seen_labels(survey)
    has_labels = survey.lines.seen(Landmark.GUMLINE).any() and not settings.raw_spectra
    with ThreadPoolExecutor(1) as beside:  # drawing keeps only one core busy
        in_source = beside.submit(to_source, labels, survey.region) if has_labels else None
        shown = list(dict.fromkeys(value.b_scan for value in values))
        pictures = dict(zip(shown, on_every_core(lambda at: BScanPicture(survey, at), shown), strict=True))
        marks = {(v.measure, v.region): pictures[v.b_scan].mark(v, shown.index(v.b_scan)) for v in values}
        panels = _panels(survey, distances, values, pictures, labels, settings)
        details = _details(_positions_mm(survey, calibration), distances, values, settings, survey)
    return Findings(
        algorithm,
        tuple(replace(each, mark=marks.get((each.measure, each.region))) for each in reading.measurements),
        details,
        panels,
        labels=in_source.result() if in_source else None,
        segments=SEGMENTS if has_labels else (),
        key_images=tuple(picture.key_image() for picture in pictures.values()),
        caveats=reading.caveats,
    )


def report_nothing(
    b_scans: int, panel: Panel, reason: str, algorithm: Algorithm, settings: Settings
) -> Findings:
    """The findings of a scan in which nothing can be placed."""
    details = _details(np.full((b_scans, len(Landmark)), np.nan), Distances.none(b_scans), [], settings, None)
    headline = Measurement(DISTANCE, SCAN, None, absent_reason=reason)
    return Findings(algorithm, (headline,), details, (panel,), caveats=_caveats(settings))


def listed_mm(lengths_mm: Floats) -> list[float | None]:
    return [None if isnan(mm) else round(mm, 3) for mm in lengths_mm.tolist()]


def _measured_share(distances: Distances) -> float:
    return round(int(np.isfinite(distances.distance_mm).sum()) / max(1, len(distances.distance_mm)), 3)


def _positions_mm(survey: Survey, calibration: Calibration) -> Floats:
    """(B-scans, landmarks), from each B-scan's first A-line."""
    first_a_lines = calibration.locate(np.zeros((len(survey.outer_mm), 1)), survey.region.grid.spacing)
    return survey.anatomy.landmarks[..., 0] - first_a_lines[..., 0]


def _details(
    positions_mm: Floats,
    distances: Distances,
    values: list[Length],
    settings: Settings,
    survey: Survey | None,
) -> dict[str, Any]:
    per_b_scan = {f"{landmark.name.lower()}_mm": positions_mm[:, landmark] for landmark in Landmark} | asdict(
        distances
    )
    distance_in = {value.region.key: value for value in values if value.measure == DISTANCE}
    pose = survey.pose if survey and survey.lines.seen(Landmark.GUMLINE).any() else None

    def mm_in(region_key: str) -> float | None:
        return distance_in[region_key].mm if region_key in distance_in else None

    return {
        **{key: listed_mm(row) for key, row in per_b_scan.items()},
        "median_distance_mm": mm_in(SCAN.key),
        "worst_distance_mm": mm_in(WORST.key),
        "measured_fraction": _measured_share(distances),
        "thirds": {third.key: mm_in(third.key) for third in thirds(settings)},
        "tilt_deg": round(pose.tilt_deg, 1) if pose else None,
        "rotation_deg": round(pose.rotation_deg, 1) if pose else None,
        "surface": settings.surface,
        "mesial_side": settings.mesial_side,
    }


def _panels(
    survey: Survey,
    distances: Distances,
    values: list[Length],
    pictures: dict[int, BScanPicture],
    labels: Bytes,
    settings: Settings,
) -> tuple[Panel, ...]:
    panels = []
    if len(labels) > 1:
        panels.append(
            projection_panel(survey, [landmark for landmark in Landmark if survey.lines.seen(landmark).any()])
        )
        if np.isfinite([distances.distance_mm, distances.recession_mm]).any():
            panels.append(profile_panel(distances, [third.name for third in thirds(settings)]))
    featured = [value for value in values if value.measure == DISTANCE and value.region in (SCAN, WORST)]
    panels += [pictures[value.b_scan].panel(labels[value.b_scan], value) for value in featured[: len(labels)]]
    if not featured:
        middle = len(labels) // 2
        picture, has_gumline = BScanPicture(survey, middle), survey.lines.seen(Landmark.GUMLINE)[middle]
        panels.append(picture.panel(labels[middle], None) if has_gumline else picture.plain_panel())
    return tuple(panels)


def _caveats(settings: Settings) -> tuple[str, ...]:
    return (SIMULATION_ONLY, *([FINE_TUNED] if settings.weights else []), NOT_A_DIAGNOSIS)


def _hand_caveats(survey: Survey) -> tuple[str, ...]:
    by_hand = survey.lines.by_hand
    caveats = [
        f"{LANDMARK_NAMES[landmark]}: corrected by hand in {count} of {len(by_hand)} B-scans."
        for landmark, count in zip(Landmark, by_hand.sum(axis=0), strict=True)
        if count
    ]
    unjudged = survey.segmentation.confidence[:, Landmark.GUMLINE] < PLAUSIBLE
    if (unjudged & survey.lines.seen(Landmark.GUMLINE)).any():
        caveats.append(MOTION_UNJUDGED)
    return tuple(caveats)


def _measurement_caveats(survey: Survey, measured_share: float) -> tuple[str, ...]:
    pitch_mm = survey.region.grid.spacing.b_scan_mm
    caveats = [WORST_UNSEEN] if has_blind_stretch(survey.distances.distance_mm, pitch_mm) else []
    if measured_share < WELL_COVERED_SHARE:
        caveats.append(
            f"Only {measured_share:.0%} of the B-scans were measured; a defect in the rest would be missed."
        )
    if np.isnan(survey.anatomy.outer[0, 0, 1]):
        caveats.append(NO_B_SCAN_SPACING)
    elif np.ptp(survey.anatomy.outer[:, 0, 1]) < NARROWEST_SWEEP_MM:
        caveats.append(NARROW_SWEEP)
    return tuple(caveats)
