"""Corrected results, as input for `gumline train` and `gumline calibrate`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dicom_io.errors import InputError
from node.fitting.labelled_files import write_labelled
from node.results.record import ScanRecord
from node.review import editors
from node.review.cases import find_result, read_case
from node.store.patients import searchable
from node.trends.methods import device_of
from node.trials.exporting import Export
from node.trials.pseudonyms import Pseudonyms
from node.trials.reading import ExportedResult, read_visits
from pipelines.registry import PIPELINES


@dataclass(frozen=True)
class Written:
    pipeline: str
    device: str
    profile: str
    folder: Path


@dataclass(frozen=True)
class Skipped:
    result_id: int
    reason: str


def export_corrections(export: Export, folder: Path) -> Iterator[Written | Skipped]:
    """One for each result that has corrections."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and may hold results since withdrawn: give a new folder.")
    export.begin("corrections")
    pseudonyms = Pseudonyms(export.database)
    for dated in read_visits(export.database, export.days):
        for entry in dated.entries:
            if (record := entry.record) and any(vars(record.corrections).values()):
                try:
                    yield _write(export, entry, record, folder, pseudonyms, pseudonyms.subject(dated))
                except (InputError, ValueError, FileNotFoundError) as error:
                    yield Skipped(entry.result.id, str(error))


def _write(
    export: Export,
    entry: ExportedResult,
    record: ScanRecord,
    root: Path,
    pseudonyms: Pseudonyms,
    subject: str,
) -> Written:
    if not entry.standing:
        raise InputError("It is withdrawn, or is being analysed again.")
    if record.corrections.is_by_hand:
        raise InputError("It was graded by hand, and no calibration uses a photo that fails its checks.")
    pipeline, edits = PIPELINES[record.pipeline], record.corrections.edits
    if not (pipeline.threshold_in(edits) or pipeline.relabels(edits)):
        raise InputError(
            "Its corrections only name, merge or split teeth, so there is nothing to learn from."
        )
    with export.database.reading() as session:
        case = read_case(session, find_result(session, entry.result.id), export.config)
    labelled = editors.labelled(case.editable)

    device, name = device_of(entry.source, record), pseudonyms.result(entry.result)
    profile = re.sub(r"[^a-z0-9]+", "-", searchable(record.profile.name))[:40].strip("-")
    folder = root / record.pipeline / f"{profile}-{pseudonyms.device(device)}-{labelled.variant}".rstrip("-")
    write_labelled(labelled, folder, name, subject)
    return Written(record.pipeline, device, record.profile.name, folder)
