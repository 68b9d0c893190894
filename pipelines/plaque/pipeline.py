"""From a photo to its findings, with the network."""

from dataclasses import replace

from pipelines.findings import EditingState, Findings, Skip
from pipelines.images import Context, Photo
from pipelines.plaque.editing.editor import PlaqueEditor
from pipelines.plaque.editing.state import state_of
from pipelines.plaque.edits import NO_EDITS
from pipelines.plaque.segment.inference import recognise
from pipelines.plaque.segment.segmentation import Segmentation
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo
from pipelines.plaque.stages import segment_photo


def analyse(photo: Photo, settings: Settings, context: Context) -> Findings | Skip:
    outcome = segment_photo(photo, settings, context)
    if isinstance(outcome, Skip):
        return outcome
    state = _state(photo, outcome)
    if isinstance(outcome, Segmentation):
        outcome = PlaqueEditor(photo, outcome, settings, context).findings(NO_EDITS)
    return replace(outcome, state=state)


def outline(photo: Photo, settings: Settings, context: Context) -> EditingState:
    return _state(photo, segment_photo(photo, settings, context))


def _state(photo: Photo, outcome: Segmentation | Findings | Skip) -> EditingState:
    """A photo without a number gets finer outlines, to be graded by hand."""
    if isinstance(outcome, Segmentation):
        return state_of(outcome.recognition.prediction, None)
    return state_of(recognise(photo.rgb, finely=True).prediction, outcome.reason)


def warm_up() -> None:
    """Load the network and the fonts, so that the first photo is as quick as the rest."""
    analyse(simulate_photo(0, size_px=(320, 180)).photo, Settings(), Context())
