"""What runs in the reviewers' worker. It keeps the last few scans open, so that a click is quick."""

from base64 import b64encode
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image

from node.profiles import Profile
from node.results.loading import load_scan
from node.results.record import Corrections, NoResult
from node.review.values import Value, values_digest, values_of
from pipelines.editing import EditError, Editor
from pipelines.registry import PIPELINES
from pipelines.teeth import Surface, Tooth

_OPEN_SCANS = 4


@dataclass(frozen=True)
class Original:
    """A result's images, and how they were analysed."""

    paths: tuple[Path, ...]
    pipeline: str
    profile: Profile
    fitted_at_ns: tuple[int, ...]  # of the profile's calibration and weights, which can be replaced
    corrections: Corrections = field(compare=False)  # those that are stored
    values_digest: str = field(compare=False)


@dataclass(frozen=True)
class Preview:
    values: list[Value]
    values_digest: str
    view: dict[str, Any]  # what the pipeline's page draws
    overlay: str | None  # a data URL


def preview(original: Original, corrections: Corrections) -> Preview:
    check_reproduced(original)
    editor = _editor(original, corrections.tooth, corrections.surface)
    seen = editor.preview(PIPELINES[original.pipeline].parse_edits(corrections.edits))
    overlay = None
    if seen.overlay is not None:
        overlay = (
            f"data:image/png;base64,{b64encode(_encoded(seen.overlay, 'PNG', compress_level=1)).decode()}"
        )
    return Preview(values_of(seen.measurements), values_digest(seen.measurements), seen.view, overlay)


def picture(original: Original, name: str, index: int) -> bytes:
    """A JPEG with colour at full resolution, since plaque is told by it."""
    pixels = _editor(original, original.corrections.tooth, original.corrections.surface).picture(name, index)
    return _encoded(pixels, "JPEG", quality=94, subsampling=0)


def series_threshold(original: Original, corrections: Corrections) -> float:
    from pipelines.plaque.editor import PlaqueEditor
    from pipelines.plaque.edits import Edits

    editor = _editor(original, corrections.tooth, corrections.surface)
    if not isinstance(editor, PlaqueEditor):
        raise EditError("Only a photo's corrections carry over to its series.")
    return editor.series_threshold(Edits.model_validate(corrections.edits))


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
    loaded = load_scan(original.paths, original.profile, Corrections(tooth, surface))
    if isinstance(loaded, NoResult):
        raise EditError(loaded.reason)
    return loaded.pipeline.open_editor(*loaded.arguments())


def _encoded(pixels: Any, file_format: str, **options: Any) -> bytes:
    file = BytesIO()
    Image.fromarray(pixels).save(file, file_format, **options)
    return file.getvalue()
