"""The periodontal pipeline's entry points."""

from dataclasses import replace

import numpy as np

from pipelines.editing import EditError, Editor
from pipelines.findings import Algorithm, Findings, Skip
from pipelines.images import Context, Spacing, Volume
from pipelines.periodontal.editing.correction import correct_settings, correct_survey
from pipelines.periodontal.editing.editor import ScanEditor
from pipelines.periodontal.edits import NO_EDITS, Edits
from pipelines.periodontal.measure.refusals import Refusal, refuse_geometry, refuse_scene
from pipelines.periodontal.measure.survey import Survey, prepare_frames, prepare_region, survey_region
from pipelines.periodontal.pictures.overview import blank_panel, frame_panel
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.prepare.region import find_region
from pipelines.periodontal.report import report, report_nothing
from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.segment.network import Networks
from pipelines.periodontal.segment.segmentation import segment
from pipelines.periodontal.settings import Settings

ALGORITHM = Algorithm("Gumline periodontal", "1")
USUAL_FIELD_MM, USUAL_DEPTH_MM = 8.0, 6.0


def analyse(volume: Volume, settings: Settings, context: Context, edits: Edits = NO_EDITS) -> Findings | Skip:
    """Measure the gumline-to-crest distance in an OCT volume, or say why not."""
    model, calibration = load_model(settings.weights), Calibration.load(settings.calibration)
    algorithm = replace(ALGORITHM, model=model.name, calibration=calibration.digest)
    settings = correct_settings(settings, edits)
    survey = _survey(volume, settings, model.networks, calibration)
    if isinstance(survey, Survey):
        return report(correct_survey(survey, edits, calibration), algorithm, settings, calibration)
    if survey == Refusal.OTHER_TISSUE and not context.declared:
        return Skip(survey.value)
    return report_nothing(len(volume.samples), frame_panel(volume.samples), survey.value, algorithm, settings)


def open_editor(volume: Volume, settings: Settings, context: Context) -> Editor:
    """Run the slow stages once. The editor keeps the working frames, and not the volume."""
    return ScanEditor(*survey_to_correct(volume, settings), settings)


def survey_to_correct(volume: Volume, settings: Settings) -> tuple[Survey, Calibration]:
    calibration = Calibration.load(settings.calibration)
    survey = _survey(volume, settings, load_model(settings.weights).networks, calibration)
    if isinstance(survey, Refusal):
        raise EditError(survey.value)
    return survey, calibration


def refuse(reason: str) -> Findings:
    """Findings without a number, for frames that do not make a volume."""
    return report_nothing(0, blank_panel(), reason, ALGORITHM, Settings())


def warm_up() -> None:
    """Load the shipped networks and run them once, so that the first scan is as quick as the rest."""
    noise = np.random.default_rng(0).integers(256, size=(8, 128, 200), dtype=np.uint8)
    analyse(Volume(noise, Spacing(0.04, 0.04, 0.1)), Settings(), Context())


def _survey(
    volume: Volume, settings: Settings, networks: Networks, calibration: Calibration
) -> Survey | Refusal:
    if refusal := refuse_geometry(volume, calibration):
        is_other = refusal != Refusal.TOO_SMALL and _shows_other_tissue(volume, settings, networks)
        return Refusal.OTHER_TISSUE if is_other else refusal
    survey = survey_region(prepare_region(volume, settings, calibration), networks, calibration)
    return refuse_scene(survey.segmentation) or survey


def _shows_other_tissue(volume: Volume, settings: Settings, networks: Networks) -> bool:
    """A retina can be recognised without its spacing. The spacing assumed here never yields a number."""
    b_scans, depth_samples, a_lines = volume.samples.shape
    assumed = Spacing(USUAL_DEPTH_MM / depth_samples, USUAL_FIELD_MM / a_lines, None)
    region = find_region(*prepare_frames(Volume(volume.samples[:: b_scans // 8 + 1], assumed), settings))
    return refuse_scene(segment(region, networks.slices)) == Refusal.OTHER_TISSUE
