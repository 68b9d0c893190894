"""A survey after a reviewer's edits: all that follows from the lines, worked out again."""

from dataclasses import replace

import numpy as np

from pipelines.editing import EditError
from pipelines.periodontal.editing.redrawing import redraw
from pipelines.periodontal.edits import Edits
from pipelines.periodontal.measure.anatomy import place_landmarks
from pipelines.periodontal.measure.distances import measure_distances
from pipelines.periodontal.measure.pose import estimate_pose
from pipelines.periodontal.measure.relabelling import touches_bone
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.vocabulary import Landmark


def correct_settings(settings: Settings, edits: Edits) -> Settings:
    return settings.model_copy(update={"mesial_side": edits.mesial_side or settings.mesial_side})


def correct_survey(survey: Survey, edits: Edits, calibration: Calibration) -> Survey:
    """Motion stays as the scan showed it: a smooth line drawn over a shaken scan does not steady it."""
    if not edits.steps:
        return survey
    lines = redraw(survey, edits.steps)
    landmarks = place_landmarks(lines, survey.outer_mm, calibration, survey.region.grid.spacing)
    anatomy = replace(survey.anatomy, landmarks=landmarks, rootward=lines.rootward)

    # What the network took for bare tooth beyond the corrected gumline is gum, whose slope is not the root's.
    is_gum = (anatomy.beyond(Landmark.GUMLINE) > 0) & (anatomy.tooth[..., 2] <= anatomy.outer[..., 2])
    is_gum &= lines.by_hand[:, [Landmark.GUMLINE]]
    # A crest away from the segmented bone is a point, with no surface to measure to.
    lacks_bone = lines.by_hand[:, Landmark.CREST] & ~touches_bone(survey, lines)
    anatomy = replace(
        anatomy,
        tooth=np.where(is_gum[..., None], np.nan, anatomy.tooth),
        bone=np.where(lacks_bone[:, None, None], np.nan, anatomy.bone),
    )
    pose = estimate_pose(anatomy)
    distances = measure_distances(anatomy, pose)
    distances.shortest_distance_mm[lacks_bone] = np.nan
    # With the probe tilted or rotated, the order along the tooth can differ from that along a B-scan.
    if ((distances.distance_mm <= 0) & ~(survey.distances.distance_mm <= 0)).any():
        raise EditError("Along the tooth, the crest would lie above the gumline; move it towards the root.")
    return replace(survey, lines=lines, anatomy=anatomy, pose=pose, distances=distances)
