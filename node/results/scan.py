"""Take a volume or a photo to its result objects."""

import gc
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from dicom_io.errors import InputError
from dicom_io.geometry import Geometry
from dicom_io.identity import Identity
from dicom_io.kinds import Kind
from dicom_io.reading.volumes import Disorder, Stack
from dicom_io.uids import derive_uuid
from dicom_io.writing.outputs import RevisionStamp
from node.config.profiles import Profile
from node.results.loading import LoadedScan, load_scan
from node.results.record import REPLACES, Corrections, NoResult, ScanRecord, Stored, per_b_scan
from node.results.writing import write_scan
from pipelines.findings import UNSURE_LIGHT, Findings, Measurement, Status
from pipelines.images import Photo
from pipelines.registry import PIPELINES

_UNPLACED = Geometry(None, None, None, None)  # a photo's pixel spacing, if it has one, is not of the teeth
_CORRECTED = "A reviewer corrected the automatic result."
_WAS_SKIPPED = "The photo was skipped."


@dataclass(frozen=True)
class Outcome:
    result: ScanRecord | NoResult
    analysis_seconds: float = 0.0


def process_scan(
    paths: Sequence[Path],
    profile: Profile,
    folder: Path,
    previous: Stored[ScanRecord] | None = None,
    decoded: Sequence[Path] = (),
    mended: Identity | None = None,
    tooth_at_px: tuple[int, int] | None = None,
    is_editable: bool = True,
) -> Outcome:
    """Analyse one instance, or one series of B-scans, and write the result's files to `folder`."""
    try:
        said_light = previous.record.said_light if previous else None
        scan = load_scan(paths, profile, tooth_at_px, said_light, decoded, mended)
    except InputError as error:
        scan = NoResult(Status.ERROR, str(error))
    if previous:  # should it end without a result, that too is of today's profile
        previous = replace(previous, record=replace(previous.record, profile=profile))
    if isinstance(scan, NoResult):
        return without_result(scan, folder, previous)
    revision = previous.record.revision.following() if previous else RevisionStamp()
    outcome = analyse_scan(scan, revision, folder, previous, is_editable)
    made = outcome.result
    return without_result(made, folder, previous) if isinstance(made, NoResult) else outcome


def analyse_scan(
    scan: LoadedScan,
    revision: RevisionStamp,
    folder: Path,
    previous: Stored[ScanRecord] | None,
    is_editable: bool = True,
) -> Outcome:
    """With the first pipeline that takes it for its own."""
    started, skips = time.perf_counter(), []
    for pipeline in scan.pipelines:
        if isinstance(scan.pixels, Disorder):
            findings = pipeline.refuse(scan.pixels.reason)
        else:
            findings = pipeline.analyse(*scan.arguments(pipeline))
        if isinstance(findings, Findings):
            seconds = time.perf_counter() - started
            findings = findings if is_editable else replace(findings, state={})
            record = write_findings(scan, pipeline.name, findings, Corrections(), revision, folder, previous)
            return Outcome(record, seconds)
        skips.append(NoResult(Status.SKIPPED, findings.reason, pipeline.title))
    return Outcome(next((each for each in skips if each.reason == UNSURE_LIGHT), skips[0]))


def write_findings(
    scan: LoadedScan,
    pipeline: str,
    findings: Findings,
    corrections: Corrections,
    revision: RevisionStamp,
    folder: Path,
    previous: Stored[ScanRecord] | None,
    state_folder: str | None = None,
) -> ScanRecord:
    """A correction gives the `state_folder` that it rests on. Other findings bring their own state."""
    findings = _in_stored_order(scan, findings)
    source, header = scan.sources[0], scan.header
    source_uid = source.SeriesInstanceUID if scan.kind is Kind.B_SCAN else source.SOPInstanceUID
    automatic = findings.measurements
    if corrections != Corrections():
        automatic = previous.record.automatic if previous else (_without_value(automatic[0], _WAS_SKIPPED),)
        if not corrections.is_by_hand:
            findings = replace(findings, caveats=(_CORRECTED, *findings.caveats))
    first = ScanRecord(
        str(derive_uuid("scan", header.patient, header.study_uid, source_uid)),
        revision,
        header,
        dicom_files={},
        issued=previous.record.issued if previous else (),
        pipeline=pipeline,
        algorithm=findings.algorithm,
        measurements=(),
        dropped=(),
        caveats=(),
        details={},
        profile=scan.profile,
        corrections=corrections,
        automatic=automatic,
        said_light=scan.said_light,
        state_folder=folder.name if findings.state else state_folder,
    )
    record, findings = _with_findings(first, findings, previous)
    geometry = scan.pixels.geometry if isinstance(scan.pixels, Stack) else _UNPLACED
    edition = record.edition(_pixels_digest(scan, findings))
    return write_scan(record, edition, findings, scan.sources, geometry, folder)


def without_result(
    result: NoResult, folder: Path, previous: Stored[ScanRecord] | None, revision: RevisionStamp | None = None
) -> Outcome:
    """Numbers that went out must not stand once the scan is rejected, or can no longer be measured."""
    if previous is None:
        return Outcome(result)
    old = previous.record
    absent = _without_value(old.measurements[0], result.reason)
    if not (revision and revision.withdrawal):  # it was analysed again, which drops all edits
        old = replace(
            old, corrections=replace(old.corrections, edits={}), automatic=(absent,), state_folder=None
        )
    record, findings = _with_findings(
        replace(old, revision=revision or old.revision.following(), dicom_files={}),
        Findings(old.algorithm, (absent,), details={}, panels=()),
        previous,
    )
    return Outcome(write_scan(record, record.edition(), findings, (), _UNPLACED, folder))


def warm_up() -> None:
    for pipeline in PIPELINES.values():
        pipeline.warm_up()
    gc.freeze()  # or each full collection walks all that the libraries loaded


def _without_value(headline: Measurement, reason: str) -> Measurement:
    return Measurement(headline.measure, headline.region, None, absent_reason=reason)


def _in_stored_order(scan: LoadedScan, findings: Findings) -> Findings:
    if not isinstance(stack := scan.pixels, Stack):
        return findings
    details = findings.details | {
        key: stack.in_stored_order(each) for key, each in per_b_scan(findings.details).items()
    }
    labels = None if findings.labels is None else stack.as_stored(findings.labels)
    notice = f"The spacing comes from the profile '{scan.profile.name}', and differs from the image's own."
    caveats = (*findings.caveats, notice) if stack.overrides_stated_spacing else findings.caveats
    return replace(findings, details=details, labels=labels, caveats=caveats)


def _with_findings(
    record: ScanRecord, findings: Findings, previous: Stored[ScanRecord] | None
) -> tuple[ScanRecord, Findings]:
    earlier = (*previous.record.measurements, *previous.record.dropped) if previous else ()
    if previous:
        notice = f"{REPLACES} {previous.record.revision.number}: disregard all earlier values."
        findings = replace(findings, caveats=(notice, *findings.caveats))
    current = {each.key for each in findings.measurements}
    return replace(
        record,
        measurements=findings.measurements,
        dropped=tuple(each for each in earlier if each.key not in current),
        caveats=findings.caveats,
        details=findings.details,
    ), findings


def _pixels_digest(scan: LoadedScan, findings: Findings) -> str:
    digest = xxh3_128()
    if not isinstance(scan.pixels, Disorder):
        pixels = scan.pixels.rgb if isinstance(scan.pixels, Photo) else scan.pixels.volume.samples
        digest.update(np.ascontiguousarray(pixels).data)
    if findings.labels is not None:
        digest.update(np.ascontiguousarray(findings.labels).data)
    return digest.hexdigest()
