"""The effect of a reviewer's edits on a surveyed scan, at once."""

from typing import Any

import numpy as np

from pipelines.editing import EditedView, EditError, LabelledImage
from pipelines.findings import Algorithm, EditingState, Findings
from pipelines.images import Volume
from pipelines.periodontal.editing.correction import correct_settings, correct_survey
from pipelines.periodontal.editing.state import restore
from pipelines.periodontal.edits import Edits
from pipelines.periodontal.measure.labels import seen_labels, to_source
from pipelines.periodontal.measure.masks import agreeing_masks
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.measure.values import thirds
from pipelines.periodontal.measures import DISTANCE
from pipelines.periodontal.pictures.plain import PlainPictures
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.report import Reading, listed_mm, read_survey, report
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.vocabulary import Bytes, Landmark


def reopen(volume: Volume, settings: Settings, state: EditingState) -> "ScanEditor":
    return ScanEditor(*restore(state, volume, settings), settings)


class ScanEditor:
    def __init__(
        self, survey: Survey, calibration: Calibration, algorithm: Algorithm, settings: Settings
    ) -> None:
        self._survey, self._settings = survey, settings
        self._calibration, self._algorithm = calibration, algorithm
        self._pictures = PlainPictures(survey)

    def findings(self, edits: Edits) -> Findings:
        survey = correct_survey(self._survey, edits, self._calibration)
        return report(survey, self._algorithm, correct_settings(self._settings, edits), self._calibration)

    def labelled(self, edits: Edits, image: Volume) -> LabelledImage:
        if self._settings.raw_spectra:
            raise EditError("Raw spectra cannot be labelled; have the scanner export B-scans.")
        survey = correct_survey(self._survey, edits, self._calibration)
        labels = to_source(seen_labels(survey), survey.region)
        if not (masks := agreeing_masks(labels, survey.lines, survey.region.grid.spacing)):
            raise EditError(
                "No B-scan has a gumline with tissue to match, so there is nothing to learn from."
            )
        return LabelledImage(image, masks)

    def preview(self, edits: Edits) -> EditedView:
        survey = correct_survey(self._survey, edits, self._calibration)
        settings = correct_settings(self._settings, edits)
        reading = read_survey(survey, settings)
        return EditedView(reading.measurements, self._view(survey, reading, settings))

    def picture(self, name: str, index: int = 0) -> Bytes:
        if name == "projection" and index == 0:
            return self._pictures.projection()
        if name == "b-scan" and 0 <= index < len(self._survey.outer_mm):
            return self._pictures.b_scan(index)
        raise EditError("This scan has no such picture; ask for the projection or one of its B-scans.")

    def _view(self, survey: Survey, reading: Reading, settings: Settings) -> dict[str, Any]:
        lines, b_scans = survey.lines, len(survey.outer_mm)
        parts = np.array_split(np.arange(b_scans), 3)
        return {
            "b_scans": b_scans,
            "b_scan_pitch_mm": survey.region.grid.spacing.b_scan_mm,
            "rootward": lines.rootward,
            "mesial_side": settings.mesial_side,
            "pictures": self._pictures.extents(),
            "lines": {
                landmark.name.lower(): {
                    "position_mm": listed_mm(lines.points_mm[:, landmark, 0]),
                    "depth_mm": listed_mm(lines.points_mm[:, landmark, 1]),
                    "by_hand": lines.by_hand[:, landmark].tolist(),
                }
                for landmark in Landmark
            },
            "distance_mm": listed_mm(reading.distances.distance_mm),
            "bone_level_mm": listed_mm(reading.distances.bone_level_mm),
            "recession_mm": listed_mm(reading.distances.recession_mm),
            "thirds": [
                {"key": third.key, "name": third.name, "first_b_scan": int(at[0]), "last_b_scan": int(at[-1])}
                for third, at in zip(thirds(settings), parts, strict=True)
                if b_scans >= 3
            ],
            "shown_b_scans": {v.region.key: v.b_scan for v in reading.values if v.measure == DISTANCE},
            "caveats": list(reading.caveats),
        }
