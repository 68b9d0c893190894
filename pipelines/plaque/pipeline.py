"""The plaque pipeline: a photo in, findings out."""

from pipelines.findings import Findings, Skip
from pipelines.images import Context, Photo
from pipelines.plaque.editing.editor import PlaqueEditor
from pipelines.plaque.edits import NO_EDITS, Edits
from pipelines.plaque.segment.segmentation import Segmentation
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo
from pipelines.plaque.stages import best_outlines, segment_photo


def analyse(photo: Photo, settings: Settings, context: Context, edits: Edits = NO_EDITS) -> Findings | Skip:
    """A photo that has no number without edits gets one only if it is graded by hand."""
    if edits.by_hand:
        return open_editor(photo, settings, context).findings(edits)
    outcome = segment_photo(photo, settings, context)
    if not isinstance(outcome, Segmentation):
        return outcome
    return PlaqueEditor(photo, outcome, settings, context).findings(edits)


def open_editor(photo: Photo, settings: Settings, context: Context) -> PlaqueEditor:
    outcome = segment_photo(photo, settings, context)
    if isinstance(outcome, Segmentation):
        return PlaqueEditor(photo, outcome, settings, context)
    return PlaqueEditor(photo, best_outlines(photo, settings), settings, context, outcome.reason)


def warm_up() -> None:
    """Load the network and the fonts, so that the first photo is as quick as the rest."""
    analyse(simulate_photo(0, size_px=(320, 180)).photo, Settings(), Context())
