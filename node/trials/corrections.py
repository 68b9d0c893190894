"""Corrected results, as input for `gumline train` and `gumline calibrate plaque`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dicom_io.errors import InputError
from node.fitting import photos, scans
from node.results.loading import load_scan
from node.results.record import NoResult, ScanRecord
from node.review.cases import find_result, read_case
from node.review.values import values_digest
from node.store.intake import searchable
from node.trends.methods import device_of
from node.trials.exporting import Export
from node.trials.pseudonyms import Pseudonyms
from node.trials.reading import Entry, read_visits
from pipelines.findings import Skip
from pipelines.images import Photo
from pipelines.periodontal.edits import Edits as ScanEdits
from pipelines.periodontal.settings import Settings as ScanSettings
from pipelines.plaque.edits import Edits as PhotoEdits
from pipelines.plaque.settings import Settings as PhotoSettings

_STEPS_THAT_LABEL = {"flip", "brush", "drag", "hide", "draw"}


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
                    yield _write(export, entry, record, folder, pseudonyms)
                except (InputError, ValueError, FileNotFoundError) as error:  # as of a profile's files
                    yield Skipped(entry.result.id, str(error))


def _write(export: Export, entry: Entry, record: ScanRecord, root: Path, pseudonyms: Pseudonyms) -> Written:
    if not entry.standing:
        raise InputError("It is withdrawn, or is being analysed again.")
    if record.corrections.is_by_hand:
        raise InputError("It was graded by hand, and no calibration uses a photo that fails its checks.")
    edits = record.corrections.edits
    if not edits.get("divergence_threshold") and _STEPS_THAT_LABEL.isdisjoint(
        step["kind"] for step in edits.get("steps", ())
    ):
        raise InputError(
            "Its corrections only name, merge or split teeth, so there is nothing to learn from."
        )
    with export.database.reading() as session:
        files = read_case(session, find_result(session, entry.result.id), export.config).files
    scan = load_scan(list(files.values()), record.profile, record.corrections, said_light=record.said_light)
    if isinstance(scan, NoResult):
        raise InputError(scan.reason)
    image, settings, context = scan.arguments()
    again = scan.pipeline.analyse(image, settings, context, edits)
    if isinstance(again, Skip) or values_digest(again.measurements) != values_digest(record.measurements):
        raise InputError("Today's model or calibration no longer gives the values that the reviewer saw.")

    device, name = device_of(entry.source, record), pseudonyms.result(entry.result)
    profile = re.sub(r"[^a-z0-9]+", "-", searchable(record.profile.name))[:40].strip("-")
    folder = root / record.pipeline / f"{profile}-{pseudonyms.device(device)}"
    if isinstance(image, Photo):
        assert isinstance(settings, PhotoSettings)
        folder = folder.with_name(f"{folder.name}-disclosed-{settings.disclosed}")
        photos.export_correction(image, settings, context, PhotoEdits.model_validate(edits), folder, name)
    else:
        assert isinstance(settings, ScanSettings)
        subject = pseudonyms.subject(entry.result.visit)
        scans.export_correction(
            image, settings, context, ScanEdits.model_validate(edits), folder, name, pseudonym=subject
        )
    return Written(record.pipeline, device, record.profile.name, folder)
