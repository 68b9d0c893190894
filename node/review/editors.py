"""What runs in the reviewers' child. It keeps the last few results open, so that a click is quick."""

from base64 import b64encode
from dataclasses import dataclass, field, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import BaseModel

from dicom_io.identity import Identity
from dicom_io.reading.files import read_dataset
from dicom_io.reading.photos import read_photo
from dicom_io.writing.outputs import RevisionStamp
from node.config.profiles import Profile
from node.results.editing_state import load_state
from node.results.loading import LoadedScan, load_scan
from node.results.record import Corrections, NoResult, ScanRecord, Stored
from node.results.scan import write_findings
from node.review.child import run_once
from node.review.forms import check_numbering
from node.review.values import Value, values_digest, values_of
from pipelines.editing import PHOTO_SIDE_PX, EditError, Editor, LabelledImage, SeriesEditor
from pipelines.findings import EditingState
from pipelines.images import Light
from pipelines.registry import PIPELINES
from pipelines.teeth import Surface, Tooth

_OPEN_RESULTS = 4
_NOT_REPRODUCED = "This version of Gumline no longer gives the stored values: analyse it again first."


@dataclass(frozen=True)
class Editable:
    """A result's images, and what was found in them. Its revisions are equal until it is analysed again."""

    paths: tuple[Path, ...]
    pipeline: str
    profile: Profile
    said_light: Light | None
    mended: Identity | None
    state_path: Path | None
    without_state: str = field(compare=False)  # why it then cannot be corrected
    corrections: Corrections = field(compare=False)  # those that are stored
    values_digest: str = field(compare=False)
    may_be_graded: bool = field(compare=False)


@dataclass(frozen=True)
class Preview:
    values: list[Value]
    values_digest: str
    view: dict[str, Any]  # what the pipeline's page draws
    overlay: str | None  # a data URL


def preview(editable: Editable, corrections: Corrections) -> Preview:
    seen = _checked_editor(editable, corrections).preview(_edits(editable, corrections))
    overlay = None
    if seen.overlay is not None:
        png = _encoded(Image.fromarray(seen.overlay), "PNG", compress_level=1)
        overlay = f"data:image/png;base64,{b64encode(png).decode()}"
    return Preview(values_of(seen.measurements), values_digest(seen.measurements), seen.view, overlay)


def correct(
    editable: Editable,
    corrections: Corrections,
    revision: RevisionStamp,
    previous: Stored[ScanRecord] | None,
    folder: Path,
) -> ScanRecord:
    """A photo that was skipped has no `previous` revision."""
    findings = _checked_editor(editable, corrections).findings(_edits(editable, corrections))
    scan, state = _opened(editable)
    if previous and editable.state_path:
        algorithm = replace(findings.algorithm, version=previous.record.algorithm.version)
        findings, state_folder = replace(findings, algorithm=algorithm), previous.record.state_folder
    else:
        findings, state_folder = replace(findings, state=state), None
    scan = scan.named(corrections.tooth, corrections.surface)
    return write_findings(
        scan, editable.pipeline, findings, corrections, revision, folder, previous, state_folder
    )


def picture(editable: Editable, name: str, index: int, is_photo: bool) -> bytes:
    """A JPEG with colour at full resolution, since a reviewer judges a photo by it."""
    # Lists show many photos without a number, which must not push the open results out.
    if is_photo and name == "photo" and (editable.may_be_graded or not editable.state_path):
        shown = Image.fromarray(read_photo(read_dataset(editable.paths[0])).rgb)
        shown.thumbnail((PHOTO_SIDE_PX, PHOTO_SIDE_PX))
    else:
        shown = Image.fromarray(_checked_editor(editable, editable.corrections).picture(name, index))
    return _encoded(shown, "JPEG", quality=94, subsampling=0)


def labelled(editable: Editable) -> LabelledImage:
    stored = editable.corrections
    _check_reproduced(editable)
    image, *_ = _opened(editable)[0].arguments(PIPELINES[editable.pipeline])
    return _editor(editable, stored.tooth, stored.surface).labelled(_edits(editable, stored), image)


def series_threshold(editable: Editable, corrections: Corrections) -> float:
    return _series_editor(editable, corrections).series_threshold(_edits(editable, corrections))


def unlikeness(
    corrected: Editable, corrections: Corrections, other: Editable, after: Corrections
) -> str | None:
    """Why what holds for one photo may not hold for the other."""
    edits, before_edits, after_edits = (
        _edits(other, each) for each in (corrections, other.corrections, after)
    )
    editor = _series_editor(corrected, corrections)
    return editor.unlikeness(edits, _series_editor(other, after), before_edits, after_edits)


def _series_editor(editable: Editable, corrections: Corrections) -> SeriesEditor:
    if isinstance(editor := _checked_editor(editable, corrections), SeriesEditor):
        return editor
    raise EditError("Only a photo's corrections carry over to its series.")


def _edits(editable: Editable, corrections: Corrections) -> BaseModel:
    return PIPELINES[editable.pipeline].parse_edits(corrections.edits)


def _checked_editor(editable: Editable, corrections: Corrections) -> Editor:
    # Grading a photo by hand needs nothing of the analysis that gave it no number.
    if not (editable.may_be_graded and corrections.is_by_hand):
        _check_reproduced_once(editable)
    return _editor(editable, corrections.tooth, corrections.surface)


def _check_reproduced(editable: Editable) -> None:
    """Otherwise a new version's doing would pass for the reviewer's, and could alter a signed result."""
    stored, edits = editable.corrections, _edits(editable, editable.corrections)
    if not editable.state_path:
        raise EditError(editable.without_state)
    again = _editor(editable, stored.tooth, stored.surface).preview(edits)
    if values_digest(again.measurements) != editable.values_digest:
        raise EditError(_NOT_REPRODUCED)


_check_reproduced_once = lru_cache(256)(_check_reproduced)


@lru_cache(_OPEN_RESULTS)
def _editor(editable: Editable, tooth: Tooth | None, surface: Surface | None) -> Editor:
    (scan, state), pipeline = _opened(editable), PIPELINES[editable.pipeline]
    check_numbering(tooth, is_animal=scan.header.animal)
    return pipeline.open_editor(*scan.named(tooth, surface).arguments(pipeline), state)


@lru_cache(1)  # it can be a whole volume
def _opened(editable: Editable) -> tuple[LoadedScan, EditingState]:
    """Only a photo that is graded by hand gets here without a stored state."""
    pipeline = PIPELINES[editable.pipeline]
    scan = load_scan(editable.paths, editable.profile, said_light=editable.said_light, mended=editable.mended)
    if isinstance(scan, NoResult):
        raise EditError(scan.reason)
    if editable.state_path:
        return scan, load_state(editable.state_path)
    return scan, run_once(pipeline.outline, *scan.arguments(pipeline))


def _encoded(picture: Image.Image, file_format: str, **options: Any) -> bytes:
    file = BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()
