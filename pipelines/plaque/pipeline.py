"""The plaque pipeline: a photo in, findings out."""

from pipelines.editing import EditError
from pipelines.findings import Findings, Skip
from pipelines.images import Context, Photo
from pipelines.plaque.editor import PlaqueEditor
from pipelines.plaque.edits import NO_EDITS, Edits
from pipelines.plaque.segmentation import Segmentation
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo
from pipelines.plaque.stages import segment_photo


def analyse(photo: Photo, settings: Settings, context: Context, edits: Edits = NO_EDITS) -> Findings | Skip:
    """No edit gets a number out of a photo that has none without edits."""
    outcome = segment_photo(photo, settings, context)
    if not isinstance(outcome, Segmentation):
        return outcome
    editor = PlaqueEditor(photo, outcome, settings, context)
    return editor.findings(NO_EDITS if editor.refusal else edits)


def open_editor(photo: Photo, settings: Settings, context: Context) -> PlaqueEditor:
    outcome = segment_photo(photo, settings, context)
    if not isinstance(outcome, Segmentation):
        raise EditError(outcome.reason)
    editor = PlaqueEditor(photo, outcome, settings, context)
    if editor.refusal:
        raise EditError(editor.refusal)
    return editor


def warm_up() -> None:
    """Load the network and the fonts, so that the first photo is as quick as the rest."""
    analyse(simulate_photo(0, size_px=(320, 180)).photo, Settings(), Context())
