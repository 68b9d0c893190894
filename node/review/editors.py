"""What runs in the reviewers' worker. It keeps the last few scans open, so that a click is quick."""

from base64 import b64encode
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from dicom_io.reading.files import read_dataset
from dicom_io.reading.photos import read_photo
from node.config.profiles import Profile
from node.results.loading import load_scan
from node.results.record import Corrections, NoResult
from node.review.forms import check_numbering
from node.review.values import Value, values_digest, values_of
from pipelines.editing import PHOTO_SIDE_PX, EditError, Editor
from pipelines.editing import Preview as Seen
from pipelines.images import Light
from pipelines.registry import PIPELINES
from pipelines.teeth import Surface, Tooth

if TYPE_CHECKING:  # it loads torch
    from pipelines.plaque.editing.editor import PlaqueEditor

_OPEN_SCANS = 4


@dataclass(frozen=True)
class Original:
    """A result's images, and how they were analysed."""

    paths: tuple[Path, ...]
    pipeline: str
    profile: Profile
    fitted_at_ns: tuple[int, ...]  # of the profile's calibration and weights, which can be replaced
    said_light: Light | None
    corrections: Corrections = field(compare=False)  # those that are stored
    values_digest: str = field(compare=False)
    may_be_graded: bool = field(compare=False)


@dataclass(frozen=True)
class Preview:
    values: list[Value]
    values_digest: str
    view: dict[str, Any]  # what the pipeline's page draws
    overlay: str | None  # a data URL


def preview(original: Original, corrections: Corrections) -> Preview:
    seen = _seen(original, corrections)
    overlay = None
    if seen.overlay is not None:
        overlay = (
            f"data:image/png;base64,{b64encode(_encoded(seen.overlay, 'PNG', compress_level=1)).decode()}"
        )
    return Preview(values_of(seen.measurements), values_digest(seen.measurements), seen.view, overlay)


def picture(original: Original, name: str, index: int) -> bytes:
    """A JPEG with colour at full resolution, since plaque is told by it."""
    if original.may_be_graded and name == "photo":  # lists show many of these, and need no network for it
        from pipelines.plaque.arrays import shrink_to_fit

        pixels = shrink_to_fit(read_photo(read_dataset(original.paths[0])).rgb, PHOTO_SIDE_PX)
    else:
        pixels = _editor(original, original.corrections.tooth, original.corrections.surface).picture(
            name, index
        )
    return _encoded(pixels, "JPEG", quality=94, subsampling=0)


def series_threshold(original: Original, corrections: Corrections) -> float:
    from pipelines.plaque.edits import Edits

    return _photo_editor(original, corrections).series_threshold(Edits.model_validate(corrections.edits))


def unlikeness(corrected: Original, other: Original) -> str | None:
    """Why what holds for one photo may not hold for the other."""
    one, another = (_photo_editor(each, each.corrections).enamel for each in (corrected, other))
    return one.unlikeness(another)


def _photo_editor(original: Original, corrections: Corrections) -> "PlaqueEditor":
    from pipelines.plaque.editing.editor import PlaqueEditor

    editor = _editor(original, corrections.tooth, corrections.surface)
    if not isinstance(editor, PlaqueEditor):
        raise EditError("Only a photo's corrections carry over to its series.")
    return editor


def check_correctable(original: Original, corrections: Corrections) -> None:
    """It returns nothing, so that no overlay is sent back from the worker."""
    _seen(original, corrections)


def _seen(original: Original, corrections: Corrections) -> Seen:
    # Grading a photo by hand needs nothing of the analysis that gave it no number.
    if not (original.may_be_graded and corrections.is_by_hand):
        check_reproduced(original)
    editor = _editor(original, corrections.tooth, corrections.surface)
    return editor.preview(PIPELINES[original.pipeline].parse_edits(corrections.edits))


@lru_cache(256)
def check_reproduced(original: Original) -> None:
    """Otherwise a new calibration's doing would pass for the reviewer's, and could alter a signed result."""
    stored = original.corrections
    edits = PIPELINES[original.pipeline].parse_edits(stored.edits)
    again = _editor(original, stored.tooth, stored.surface).preview(edits)
    if values_digest(again.measurements) != original.values_digest:
        raise EditError(
            "The model or the calibration has changed since it was analysed: analyse it again first."
        )


@lru_cache(_OPEN_SCANS)
def _editor(original: Original, tooth: Tooth | None, surface: Surface | None) -> Editor:
    loaded = load_scan(
        original.paths, original.profile, Corrections(tooth, surface), said_light=original.said_light
    )
    if isinstance(loaded, NoResult):
        raise EditError(loaded.reason)
    check_numbering(tooth, is_animal=loaded.header.animal)
    return loaded.pipeline.open_editor(*loaded.arguments())


def _encoded(pixels: Any, file_format: str, **options: Any) -> bytes:
    file = BytesIO()
    Image.fromarray(pixels).save(file, file_format, **options)
    return file.getvalue()
