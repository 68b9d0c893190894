"""From an OCT volume to its findings, with the networks."""

from dataclasses import replace

import numpy as np

from pipelines.findings import Findings, Skip
from pipelines.images import Context, Spacing, Volume
from pipelines.periodontal.editing.state import state_of, state_of_refusal
from pipelines.periodontal.measure.refusals import Refusal, refuse_geometry, refuse_scene
from pipelines.periodontal.measure.survey import Survey, prepare_frames, prepare_region
from pipelines.periodontal.pictures.overview import blank_panel, frame_panel
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.prepare.region import find_region
from pipelines.periodontal.report import ALGORITHM, algorithm_of, report, report_nothing
from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.segment.network import Networks
from pipelines.periodontal.segment.slices import segment
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.stages import survey_region

USUAL_FIELD_MM, USUAL_DEPTH_MM = 8.0, 6.0


def analyse(volume: Volume, settings: Settings, context: Context) -> Findings | Skip:
    """Measure the gumline-to-crest distance in an OCT volume, or say why not."""
    model, calibration = load_model(settings.weights), Calibration.load(settings.calibration)
    algorithm = algorithm_of(model.name, calibration)
    survey = _survey(volume, settings, model.networks, calibration)
    if isinstance(survey, Survey):
        findings = report(survey, algorithm, settings, calibration)
        return replace(findings, state=state_of(survey, calibration, algorithm))
    if survey == Refusal.OTHER_TISSUE and not context.declared:
        return Skip(survey.value)
    findings = report_nothing(
        len(volume.samples), frame_panel(volume.samples), survey.value, algorithm, settings
    )
    return replace(findings, state=state_of_refusal(survey.value))


def refuse(reason: str) -> Findings:
    """Findings without a number, for frames that do not make a volume."""
    findings = report_nothing(0, blank_panel(), reason, ALGORITHM, Settings())
    return replace(findings, state=state_of_refusal(reason))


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
