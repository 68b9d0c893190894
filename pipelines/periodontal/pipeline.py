"""The periodontal pipeline's entry points."""

import numpy as np

from pipelines.findings import Algorithm, Findings, Skip
from pipelines.images import Context, Spacing, Volume
from pipelines.periodontal.calibration import Calibration
from pipelines.periodontal.model import load_model
from pipelines.periodontal.pictures.overview import frame_panel
from pipelines.periodontal.refusals import Refusal, refuse_geometry, refuse_scene, refuse_survey
from pipelines.periodontal.report import report, report_nothing
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.survey import prepare_region, survey_region

NAME, VERSION = "Gumline periodontal", "1"
USUAL_FIELD_MM, USUAL_DEPTH_MM = 8.0, 5.0


def analyse(volume: Volume, settings: Settings, context: Context) -> Findings | Skip:
    """Measure the gumline-to-crest distance in an OCT volume, or say why not."""
    model, calibration = load_model(settings.weights), Calibration.load(settings.calibration)
    algorithm = Algorithm(NAME, VERSION, model.name, calibration.digest)

    refusal = refuse_geometry(volume, calibration)
    if volume.spacing and not refusal:
        survey = survey_region(
            prepare_region(volume, volume.spacing, settings, calibration), model.networks, calibration
        )
        refusal = refuse_scene(survey)
        if not refusal:
            return report(survey, refuse_survey(survey), algorithm, settings, calibration)
    elif refusal != Refusal.TOO_SMALL and _shows_other_tissue(volume, settings):
        refusal = Refusal.OTHER_TISSUE

    assert refusal
    if refusal == Refusal.OTHER_TISSUE and not context.declared:
        return Skip(refusal.value)
    return report_nothing(len(volume.samples), frame_panel(volume.samples), refusal, algorithm, settings)


def warm_up() -> None:
    """Load the shipped networks and run them once, so that the first scan is as quick as the rest."""
    noise = np.random.default_rng(0).integers(256, size=(8, 128, 200), dtype=np.uint8)
    analyse(Volume(noise, Spacing(0.04, 0.04, 0.1)), Settings(), Context())


def _shows_other_tissue(volume: Volume, settings: Settings) -> bool:
    """A retina can be recognised without its spacing. The spacing assumed here never yields a number."""
    b_scans, depth_samples, a_lines = volume.samples.shape
    assumed = Spacing(USUAL_DEPTH_MM / depth_samples, USUAL_FIELD_MM / a_lines, None)
    region = prepare_region(
        Volume(volume.samples[:: b_scans // 8 + 1], None), assumed, settings, Calibration()
    )
    survey = survey_region(region, load_model(settings.weights).networks, Calibration())
    return refuse_scene(survey) == Refusal.OTHER_TISSUE
