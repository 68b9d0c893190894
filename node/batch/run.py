"""Analyse items one after another, in a child process, and report each visit."""

import hashlib
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dicom_io.errors import InputError
from dicom_io.instances.wrapping import wrap
from dicom_io.reading.rasters import read_raster
from dicom_io.tooth_point import mark_tooth
from node.base.child_process import ChildProcess
from node.batch.discovery import Item
from node.batch.manifest import Description, Manifest
from node.config.profiles import Profile
from node.results.file_names import WRAPPED_SOURCE
from node.results.loading import given_spacing
from node.results.record import NoResult, ScanRecord, Stored, VisitRecord
from node.results.scan import Outcome, process_scan
from node.results.visit import process_visit
from pipelines.findings import Skip, Status
from pipelines.images import Volume


@dataclass
class AnalysedItem:
    item: Item
    folder: Path
    outcome: Outcome
    seconds: float
    visit: Stored[VisitRecord] | None = None


def analyse_item(child: ChildProcess, item: Item, number: int, manifest: Manifest, out: Path) -> AnalysedItem:
    started = time.perf_counter()
    folder = _fresh_folder(out, item.source.stem, item.paths[0].resolve())
    try:
        outcome = Outcome(item.verdict) if item.verdict else _analyse(child, item, number, manifest, folder)
    except InputError as error:
        outcome = Outcome(NoResult(Status.ERROR, str(error)))
    except (OSError, MemoryError) as error:
        outcome = Outcome(
            NoResult(Status.ERROR, f"This machine failed ({error!r}): mend that, and run it again.")
        )
    if isinstance(outcome.result, NoResult):
        shutil.rmtree(folder, ignore_errors=True)
    return AnalysedItem(item, folder, outcome, time.perf_counter() - started)


def group_visits(entries: Sequence[AnalysedItem]) -> list[list[AnalysedItem]]:
    """By patient and study. Different images under one UID cannot share a report."""
    visits: dict[Hashable, list[AnalysedItem]] = defaultdict(list)
    contents: dict[str, list[dict[str, str]]] = defaultdict(list)
    for entry in entries:
        if isinstance(record := entry.outcome.result, ScanRecord):
            contents[record.uid].append(record.dicom_files)
            reuse = contents[record.uid].index(record.dicom_files)
            visits[record.header.patient, record.header.study_uid, reuse].append(entry)
    return list(visits.values())


def report_visit(
    child: ChildProcess, entries: Sequence[AnalysedItem], mouth_teeth: Sequence[str], out: Path
) -> None:
    started = time.perf_counter()
    scans = {
        record.uid: Stored(record, entry.folder)
        for entry in entries
        if isinstance(record := entry.outcome.result, ScanRecord)
    }
    folder = _fresh_folder(out, "visit", entries[0].folder.name)
    try:
        visit = Stored(child.run(process_visit, list(scans.values()), mouth_teeth, folder), folder)
    except InputError as error:
        for entry in entries:
            entry.outcome = Outcome(NoResult(Status.ERROR, f"The visit's report could not be made. {error}"))
        return
    for entry in entries:
        entry.visit = visit
        entry.seconds += (time.perf_counter() - started) / len(entries)


def _analyse(child: ChildProcess, item: Item, number: int, manifest: Manifest, folder: Path) -> Outcome:
    described = manifest.describe(item.source, is_dicom=item.is_dicom)
    profile = (
        item.profile.with_setting("disclosed", described.disclosed) if described.disclosed else item.profile
    )
    if item.is_dicom:
        process = partial(process_scan, tooth_at_px=described.tooth_at_px, is_editable=False)
        return child.run(process, item.paths, profile, folder)
    return child.run(_process_raster, item.paths, described, number, profile, folder)


def _process_raster(
    paths: Sequence[Path], described: Description, number: int, profile: Profile, folder: Path
) -> Outcome:
    """Wrap the file as DICOM, so that its results have an instance to refer to."""
    image = read_raster(paths, declared_oct=profile.expects_oct)
    if isinstance(image, Skip):
        return Outcome(NoResult(Status.SKIPPED, image.reason))
    if isinstance(image, Volume):
        samples = image.samples if profile.depth_axis == "rows" else image.samples.swapaxes(1, 2)
        image, profile = (
            Volume(samples, given_spacing(profile)),
            profile.model_copy(update={"depth_axis": "rows"}),
        )
    folder.mkdir(exist_ok=True)
    source = wrap(image, described.subject, instance_number=number)
    if described.tooth_at_px and not isinstance(image, Volume):
        mark_tooth(source, described.tooth_at_px)
    source.save_as(folder / WRAPPED_SOURCE, enforce_file_format=True)
    del image, source  # it is read back from the file
    return process_scan([folder / WRAPPED_SOURCE], profile, folder, is_editable=False)


def _fresh_folder(out: Path, name: str, identity: object) -> Path:
    """The same input gets the same folder each time, and no file from an earlier run stays in it."""
    tag = hashlib.sha256(ascii(str(identity)).encode()).hexdigest()[:8]
    readable = re.sub(r"\W+", "-", name)[:48].strip("-") or "input"
    folder = out / f"{readable}-{tag}"
    shutil.rmtree(folder, ignore_errors=True)
    return folder
