"""When not to answer, and what to tell the person who holds the probe."""

from enum import StrEnum

import numpy as np

from pipelines.images import Spacing, Volume
from pipelines.periodontal.measure.pose import shows_axis
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.segment.segmentation import Segmentation
from pipelines.periodontal.vocabulary import Landmark, Scene

LEAST_MEASURED_SHARE = 0.5
STEEPEST_ANGLE_DEG = 32
LARGEST_TREMOR_MM, LARGEST_JOLT_MM = 0.1, 0.5
FEWEST_SAMPLES = 32
FIELD_RANGE_MM, DEPTH_RANGE_MM = (2.5, 25.0), (1.0, 25.0)
COARSEST_SAMPLING_MM = 0.1
OTHER_TISSUE_PROBABILITY = 0.7


class Refusal(StrEnum):
    TOO_SMALL = "The frames have too few samples to measure; export the scan at its full resolution."
    NO_SPACING = "The scan does not state its pixel spacing; add the spacing to the scanner's device profile."
    ODD_SPACING = (
        "The stated pixel spacing does not fit a dental OCT scan; check the spacing and depth axis in the "
        "scanner's device profile."
    )
    OTHER_CALIBRATION = (
        "The scanner's calibration was made for another scan size; scan with the calibrated settings, "
        "or calibrate again."
    )
    OTHER_TISSUE = "This OCT scan does not show a tooth or gum; send only scans of the gum margin."
    NOISE = "The scan holds only noise; check the probe and its distance from the tooth, and scan again."
    MOTION = "The probe or the patient moved during the scan; steady the probe and scan again."
    NO_MARGIN = (
        "No gum margin is in view in most of the scan; centre the probe on the gumline and scan again."
    )
    TILT = (
        f"The probe was tilted or rotated more than {STEEPEST_ANGLE_DEG}° from the tooth's axis; hold it "
        "square to the tooth and scan again."
    )
    ROTATED = (
        "The probe was rotated so that the crest below most of the gumline is outside the scan; line it up "
        "with the tooth and scan again."
    )
    NO_AXIS = (
        "No root is in sight beyond the corrected gumline, so the probe's tilt is unknown; check the "
        "gumline, or scan again."
    )
    NO_BONE = (
        "The bone crest is not visible in enough of the scan, as is common under thick gum; scan "
        "further towards the root, or use a probe or a radiograph."
    )

    @property
    def keeps_distances(self) -> bool:
        """Whether single B-scans were measured soundly, only too few of them for a median."""
        return self in (Refusal.NO_MARGIN, Refusal.NO_BONE)


def refuse_geometry(volume: Volume, calibration: Calibration) -> Refusal | None:
    b_scans, depth_samples, a_lines = volume.samples.shape
    if min(depth_samples, a_lines) < FEWEST_SAMPLES:
        return Refusal.TOO_SMALL
    if volume.spacing is None:
        return Refusal.NO_SPACING
    if not _is_plausible(volume.spacing, depth_samples, a_lines):
        return Refusal.ODD_SPACING
    return None if calibration.suits(b_scans, a_lines, volume.spacing) else Refusal.OTHER_CALIBRATION


def refuse_scene(segmentation: Segmentation) -> Refusal | None:
    scenes = segmentation.scenes.mean(axis=0)
    if scenes[Scene.OTHER_TISSUE] > OTHER_TISSUE_PROBABILITY:
        return Refusal.OTHER_TISSUE
    return Refusal.NOISE if scenes[Scene.NOISE] > 0.5 else None


def refuse_survey(survey: Survey) -> Refusal | None:
    gumline_share = survey.lines.seen(Landmark.GUMLINE).mean()
    if survey.motion.tremor_mm > LARGEST_TREMOR_MM or survey.motion.jolt_mm > LARGEST_JOLT_MM:
        return Refusal.MOTION
    if max(abs(survey.pose.tilt_deg), abs(survey.pose.rotation_deg)) > STEEPEST_ANGLE_DEG:
        return Refusal.TILT
    if gumline_share and survey.lines.by_hand[:, Landmark.GUMLINE].any() and not shows_axis(survey.anatomy):
        return Refusal.NO_AXIS
    if gumline_share < LEAST_MEASURED_SHARE:
        return Refusal.NO_MARGIN
    if np.isfinite(survey.distances.distance_mm).mean() >= LEAST_MEASURED_SHARE:
        return None
    has_crest = survey.lines.seen(Landmark.CREST).mean() >= LEAST_MEASURED_SHARE
    return Refusal.ROTATED if has_crest and survey.pose.rotation_deg else Refusal.NO_BONE


def _is_plausible(spacing: Spacing, depth_samples: int, a_lines: int) -> bool:
    return (
        FIELD_RANGE_MM[0] <= a_lines * spacing.a_line_mm <= FIELD_RANGE_MM[1]
        and DEPTH_RANGE_MM[0] <= depth_samples * spacing.depth_mm <= DEPTH_RANGE_MM[1]
        and max(spacing.a_line_mm, spacing.depth_mm) <= COARSEST_SAMPLING_MM
        and (spacing.b_scan_mm is None or spacing.b_scan_mm > 0)
    )
