"""A survey as it is stored: what the networks found, and the calibration that it was measured with.

The rest follows from these and the volume. A change to a key, or to what it means, needs a new format.
"""

import numpy as np

from pipelines.editing import EditError, check_format
from pipelines.findings import Algorithm, EditingState
from pipelines.images import Volume
from pipelines.periodontal.measure.survey import Survey, prepare_region, survey_lines
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.report import algorithm_of
from pipelines.periodontal.segment.lines import Lines
from pipelines.periodontal.segment.segmentation import Segmentation
from pipelines.periodontal.settings import Settings

_FORMAT = 1


def state_of(survey: Survey, calibration: Calibration, algorithm: Algorithm) -> EditingState:
    """Of a survey before any edits."""
    segmentation, labels = survey.segmentation, survey.segmentation.labels.ravel()
    # Runs take a twentieth of the room, in far less time than any compression.
    starts = np.append(0, np.flatnonzero(labels[1:] != labels[:-1]) + 1)
    return {
        "format": np.array(_FORMAT),
        "model": np.array(algorithm.model or ""),
        "calibration_json": np.frombuffer(calibration.model_dump_json().encode(), np.uint8),
        "band_top_rows": survey.region.top_rows,
        "projection": survey.projection,
        "tissue_shape": np.array(segmentation.labels.shape),
        "tissue_run_values": labels[starts],
        "tissue_run_lengths": np.diff(starts, append=labels.size).astype(np.uint32),
        "landmark_pixels": segmentation.points,
        "landmark_confidence": segmentation.confidence,
        "landmark_spread_mm": segmentation.spread_mm,
        "scene_probabilities": segmentation.scenes,
        "line_points_mm": survey.lines.points_mm,
        "rootward": np.array(survey.lines.rootward),
    }


def state_of_refusal(reason: str) -> EditingState:
    """Of a scan in which nothing can be placed."""
    return {"format": np.array(_FORMAT), "refusal": np.array(reason)}


def restore(state: EditingState, volume: Volume, settings: Settings) -> tuple[Survey, Calibration, Algorithm]:
    check_format(state, _FORMAT)
    if "refusal" in state:
        raise EditError(str(state["refusal"]))
    calibration = Calibration.model_validate_json(state["calibration_json"].tobytes())
    segmentation = Segmentation(
        labels=state["tissue_run_values"].repeat(state["tissue_run_lengths"]).reshape(state["tissue_shape"]),
        points=state["landmark_pixels"],
        confidence=state["landmark_confidence"],
        spread_mm=state["landmark_spread_mm"],
        scenes=state["scene_probabilities"],
    )
    by_hand = np.zeros(segmentation.confidence.shape, bool)
    lines = Lines(state["line_points_mm"], segmentation.spread_mm, int(state["rootward"]), by_hand)
    region = prepare_region(volume, settings, calibration, state["band_top_rows"])
    survey = survey_lines(region, state["projection"], segmentation, lines, calibration)
    return survey, calibration, algorithm_of(str(state["model"]), calibration)
