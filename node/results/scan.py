"""Take a volume or a photo to its result objects."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydicom import Dataset

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.files import read_dataset
from dicom_io.geometry import Geometry
from dicom_io.header import Header, read_header
from dicom_io.kinds import Kind
from dicom_io.outputs import Edition, Revision
from dicom_io.photos import read_photo
from dicom_io.uids import derive_uuid
from dicom_io.volumes import Disorder, Stack, read_stack, sorted_instances
from node.profiles import Profile
from node.results.inspection import route
from node.results.record import NoResult, ScanRecord, Stored, per_b_scan
from node.results.writing import write_scan
from pipelines.findings import Findings, Measurement, Skip, Status
from pipelines.images import Context, Image, Photo, Spacing, Volume
from pipelines.registry import PIPELINES, Pipeline, pipeline_for

_UNPLACED = Geometry(None, None, None, None)  # a photo's pixel spacing, if it has one, is not of the teeth


@dataclass(frozen=True)
class Outcome:
    result: ScanRecord | NoResult
    analysis_seconds: float = 0.0


@dataclass(frozen=True)
class _Analysis:
    findings: Findings  # with labels and lists in stored order
    geometry: Geometry = _UNPLACED
    pixels_digest: str = ""
    seconds: float = 0.0


def process_scan(
    paths: Sequence[Path], profile: Profile, folder: Path, previous: Stored[ScanRecord] | None = None
) -> Outcome:
    """Analyse one instance, or one series of B-scans, and write the result's files to `folder`."""
    try:
        sources = sorted_instances([read_dataset(path) for path in paths])
        with reading("The DICOM header"):
            kind = route(sources[0], profile)
            if isinstance(kind, NoResult):
                return without_result(kind, folder, previous)
            header = _read_identified_header(sources[0])
        pipeline = pipeline_for(Photo if kind is Kind.PHOTO else Volume)
        analysis = _analyse(pipeline, sources, header, profile)
    except InputError as error:
        return without_result(NoResult(Status.ERROR, str(error)), folder, previous)
    if isinstance(analysis, Skip):
        return without_result(NoResult(Status.SKIPPED, analysis.reason), folder, previous)
    source_uid = sources[0].SeriesInstanceUID if kind is Kind.B_SCAN else sources[0].SOPInstanceUID
    uid = str(derive_uuid("scan", header.patient, header.study_uid, source_uid))
    return Outcome(_write(uid, pipeline, header, analysis, sources, folder, previous), analysis.seconds)


def given_spacing(profile: Profile) -> Spacing | None:
    given = profile.spacing_mm
    return Spacing(given.depth, given.a_line, given.b_scan) if given else None


def warm_up() -> None:
    for pipeline in PIPELINES.values():
        pipeline.warm_up()


def _read_identified_header(source: Dataset) -> Header:
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        if not text(source, keyword):
            raise InputError(
                f"The image has no {keyword}, so results could not refer to it: export it again."
            )
    return read_header(source)


def _analyse(
    pipeline: Pipeline, sources: Sequence[Dataset], header: Header, profile: Profile
) -> _Analysis | Skip:
    if pipeline.takes is Volume:
        return _analyse_volume(pipeline, sources, header, profile)
    return _analyse_image(pipeline, read_photo(sources[0]), header, profile)


def _analyse_volume(
    pipeline: Pipeline, sources: Sequence[Dataset], header: Header, profile: Profile
) -> _Analysis | Skip:
    stack = read_stack(sources, depth_axis=profile.depth_axis, spacing=given_spacing(profile))
    if isinstance(stack, Disorder):
        return _Analysis(pipeline.refuse(stack.reason))
    if header.surface:  # the image knows better than the device
        settings = profile.periodontal.model_copy(update={"surface": header.surface})
        profile = profile.model_copy(update={"periodontal": settings})
    analysis = _analyse_image(pipeline, stack.volume, header, profile)
    if isinstance(analysis, Skip):
        return analysis
    findings = _in_stored_order(analysis.findings, stack)
    if stack.overrides_stated_spacing:
        notice = f"The spacing comes from the profile '{profile.name}', and differs from the image's own."
        findings = replace(findings, caveats=(*findings.caveats, notice))
    return replace(analysis, findings=findings, geometry=stack.geometry)


def _analyse_image(pipeline: Pipeline, image: Image, header: Header, profile: Profile) -> _Analysis | Skip:
    tooth = str(header.tooth) if header.tooth else None
    context = Context(declared=profile.pipeline == pipeline.name, animal=header.animal, tooth=tooth)
    started = time.perf_counter()
    findings = pipeline.analyse(image, getattr(profile, pipeline.name), context)
    seconds = time.perf_counter() - started
    if isinstance(findings, Skip):
        return findings
    return _Analysis(findings, pixels_digest=_pixels_digest(image), seconds=seconds)


def _in_stored_order(findings: Findings, stack: Stack) -> Findings:
    details = findings.details | {
        key: stack.in_stored_order(each) for key, each in per_b_scan(findings.details).items()
    }
    labels = None if findings.labels is None else stack.as_stored(findings.labels)
    return replace(findings, details=details, labels=labels)


def _pixels_digest(image: Image) -> str:
    pixels = image.rgb if isinstance(image, Photo) else image.samples
    return hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()


def without_result(result: NoResult, folder: Path, previous: Stored[ScanRecord] | None) -> Outcome:
    """Numbers that went out must not stand once the scan, with a late frame, can no longer be measured."""
    if previous is None:
        return Outcome(result)
    record = previous.record
    absent = Measurement(
        record.measurements[0].measure, record.measurements[0].region, None, absent_reason=result.reason
    )
    analysis = _Analysis(Findings(record.algorithm, (absent,), details={}, panels=()))
    return Outcome(
        _write(record.uid, PIPELINES[record.pipeline], record.header, analysis, (), folder, previous)
    )


def _write(
    uid: str,
    pipeline: Pipeline,
    header: Header,
    analysis: _Analysis,
    sources: Sequence[Dataset],
    folder: Path,
    previous: Stored[ScanRecord] | None,
) -> ScanRecord:
    findings = analysis.findings
    revision = Revision(previous.record.revision.number + 1 if previous else 1)
    if previous:
        notice = f"This replaces revision {previous.record.revision.number}: disregard all earlier values."
        findings = replace(findings, caveats=(notice, *findings.caveats))
    earlier = (*previous.record.measurements, *previous.record.dropped) if previous else ()
    current = {(each.region.key, each.measure.key) for each in findings.measurements}
    record = ScanRecord(
        uid,
        revision,
        header,
        dicom_files={},
        last_report=previous.record.last_report if previous else {},
        pipeline=pipeline.name,
        algorithm=findings.algorithm,
        measurements=findings.measurements,
        dropped=tuple(each for each in earlier if (each.region.key, each.measure.key) not in current),
        caveats=findings.caveats,
        details=findings.details,
    )
    digest = hashlib.sha256(repr((record, analysis.pixels_digest)).encode())
    if findings.labels is not None:
        digest.update(np.ascontiguousarray(findings.labels).data)
    edition = Edition(header, pipeline.name, revision, digest.hexdigest(), (findings.algorithm,))
    return write_scan(record, edition, findings, sources, analysis.geometry, folder)
