"""A visit's report: one SR for its photos, and a PDF and a DiagnosticReport for all its results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydicom import Dataset

from dicom_io.uids import derive_uuid
from dicom_io.writing.outputs import Edition, Reference, RevisionStamp
from dicom_io.writing.pdf import Card, draw_pdf, encode_pdf
from dicom_io.writing.rejection import WRONG_PATIENT
from dicom_io.writing.report import Group, encode_report
from dicom_io.writing.summary import format_value
from node.results import file_names
from node.results.fhir.resources import visit_bundle
from node.results.record import ScanRecord, Stored, VisitRecord, digest_of
from node.results.writing import rejection_note, save_objects, summary_group
from pipelines.findings import Measurement, Status
from pipelines.registry import PIPELINES

_MAX_CARDS_WITH_ALL_VALUES = 4
_RECALL = "A result was WITHDRAWN: disregard earlier reports of this visit."
# A destination may never have had an earlier report, so the report itself speaks of none.
_LEAVES_OUT = "This report leaves out a result that was WITHDRAWN."


def process_visit(
    scans: Sequence[Stored[ScanRecord]],
    mouth_teeth: Sequence[str],
    folder: Path,
    previous: Stored[VisitRecord] | None = None,
) -> VisitRecord:
    """`scans` are the latest revisions of the results of one patient's study."""
    scans = sorted(scans, key=lambda scan: _order(scan.record))
    standing, revision = _standing(scans, previous.record.revision if previous else None)
    records = [scan.record for scan in standing]
    header = (standing or scans)[0].record.header
    uid = str(derive_uuid("visit", header.patient, header.study_uid))
    digest = digest_of(uid, mouth_teeth, [scan.record.dicom_files for scan in scans])
    algorithms = tuple(dict.fromkeys(scan.record.algorithm for scan in standing or scans))
    edition = Edition(header, "visit", revision, digest, algorithms)

    objects = {}
    measured = [each for each in records if each.status is Status.MEASURED]
    photos, means = (
        [each for each in measured if each.is_in_visit_report],
        _mouth_means(measured, mouth_teeth),
    )
    covered, issued = tuple(each.uid for each in records), previous.record.issued if previous else ()
    recalls = any(scan.record.revision.withdrawal for scan in scans) or bool(
        previous and (previous.record.recalls or set(previous.record.covered) - set(covered))
    )
    record = VisitRecord(uid, revision, header, {}, issued, means, covered, recalls)
    if groups := [_group(photo) for photo in photos] or _groups_without_values(scans, record):
        names = {scan.record.pipeline for scan in scans if scan.record.is_in_visit_report}
        subject = names.pop() if len(names) == 1 else "photo"
        objects[file_names.REPORT] = _encode_photos(replace(edition, subject=subject), groups, issued)
    cards = [_card(scan, all_values=len(standing) <= _MAX_CARDS_WITH_ALL_VALUES) for scan in standing]
    overall = [
        *record.described_means,
        *filter(None, (revision.withdrawal, _LEAVES_OUT if recalls else None)),
    ]
    pdf = draw_pdf(
        edition,
        overall,
        cards,
        list(dict.fromkeys(caveat for each in records for caveat in each.lasting_caveats)),
    )
    objects["visit.dcm"] = encode_pdf(edition, pdf)
    if recalls and issued:
        is_misfiled = any(scan.record.revision.withdrawal == WRONG_PATIENT for scan in scans)
        objects[file_names.REJECTION_NOTE] = rejection_note(edition, issued, _RECALL, is_misfiled=is_misfiled)

    folder.mkdir(parents=True, exist_ok=True)
    record = save_objects(record, objects, folder)
    (folder / file_names.PDF).write_bytes(pdf)
    (folder / file_names.BUNDLE).write_text(visit_bundle(record, records, overall, pdf), encoding="utf-8")
    return record


def _standing(
    scans: Sequence[Stored[ScanRecord]], previous: RevisionStamp | None
) -> tuple[list[Stored[ScanRecord]], RevisionStamp]:
    """Once signed, a report takes only signed results, so that no gate can hold back its correction."""
    revision = previous.following() if previous else RevisionStamp()
    standing = [
        scan
        for scan in scans
        if not scan.record.revision.withdrawal
        and (scan.record.revision.signatures or not revision.follows_signed)
    ]
    if not standing:
        return [], replace(revision, withdrawal="None of the visit's results stands.")
    if not all(scan.record.revision.signatures for scan in standing):
        return standing, revision
    signatures = sorted(
        (each for scan in standing for each in scan.record.revision.signatures), key=lambda each: each.at
    )
    return standing, replace(revision, signatures=tuple({each.name: each for each in signatures}.values()))


def _group(photo: ScanRecord) -> Group:
    return summary_group(photo, photo.stand_in(file_names.SUMMARY_INSTANCE))


def _groups_without_values(scans: Sequence[Stored[ScanRecord]], visit: VisitRecord) -> list[Group]:
    """With no photo left to report, an SR still has to take the place of the one before."""
    photos = [scan.record for scan in scans if scan.record.is_in_visit_report and visit.has_had_report]
    return [replace(_group(photo), values=(), photo=None) for photo in photos]


def _encode_photos(edition: Edition, groups: Sequence[Group], earlier: Sequence[Reference]) -> Dataset:
    algorithms = tuple(dict.fromkeys(group.algorithm for group in groups))
    sources = [group.photo for group in groups if group.photo]
    return encode_report(replace(edition, algorithms=algorithms), groups, sources, earlier)


def _mouth_means(records: Sequence[ScanRecord], teeth: Sequence[str]) -> tuple[dict[str, Any], ...]:
    return tuple(
        mean | {"pipeline": name}
        for name, pipeline in PIPELINES.items()
        if (own := [each.assessment for each in records if each.pipeline == name])
        for mean in pipeline.mouth_means(own, teeth)
    )


def _order(record: ScanRecord) -> tuple[str, str, int, str]:
    return record.pipeline, record.header.acquired or "", record.header.instance_number, record.uid


def _line(measurement: Measurement, headline: Measurement) -> str:
    """It names only what differs from the headline."""
    pairs = ((measurement.measure, headline.measure), (measurement.region, headline.region))
    return f"{', '.join(own.name for own, lead in pairs if own != lead)}: {format_value(measurement)}"


def _card(scan: Stored[ScanRecord], *, all_values: bool) -> Card:
    record = scan.record
    headline, *others = record.measurements
    title = (
        PIPELINES[record.pipeline].title,
        record.subject or f"image {record.header.instance_number}",
        record.grading,
        record.revision,
    )
    lines = [record.reason or headline.region.name]
    if all_values:
        lines += [_line(each, headline) for each in others if each.value is not None]
    preview = scan.folder / file_names.PREVIEW
    return Card(
        preview if preview.exists() else None,
        " · ".join(map(str, filter(None, title))),
        f"{headline.measure.name}: {format_value(headline)}",
        lines,
    )
