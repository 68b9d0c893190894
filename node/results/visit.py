"""A visit's report: one SR for its photos, and a PDF and a DiagnosticReport for all its results."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dicom_io.document import Card, draw_pdf, encode_pdf
from dicom_io.outputs import Edition, Revision
from dicom_io.report import encode_report
from dicom_io.summary import format_value
from dicom_io.uids import derive_uuid
from node.fhir.resources import visit_bundle
from node.results.record import BUNDLE, PDF, PREVIEW, REPORT, ScanRecord, Stored, VisitRecord
from node.results.writing import photo_group, predecessor, save_objects
from pipelines.findings import Measurement, Status
from pipelines.plaque.mouth import MouthMean, SurfaceScore, mouth_means
from pipelines.registry import PIPELINES

_MAX_CARDS_WITH_ALL_VALUES = 4


def process_visit(
    scans: Sequence[Stored[ScanRecord]],
    mouth_teeth: Sequence[str],
    folder: Path,
    previous: Stored[VisitRecord] | None = None,
) -> VisitRecord:
    """`scans` are the latest revisions of the results of one patient's study."""
    scans = sorted(scans, key=lambda scan: _order(scan.record))
    records = [scan.record for scan in scans]
    header = records[0].header
    uid = str(derive_uuid("visit", header.patient, header.study_uid))
    revision = Revision(previous.record.revision.number + 1 if previous else 1)
    digest = hashlib.sha256(
        repr((uid, mouth_teeth, [record.dicom_files for record in records])).encode()
    ).hexdigest()
    edition = Edition(
        header, "visit", revision, digest, tuple(dict.fromkeys(each.algorithm for each in records))
    )

    objects = {}
    photos = [
        scan for scan in scans if scan.record.is_in_visit_report and scan.record.status is Status.MEASURED
    ]
    means = mouth_means(_surface_scores([photo.record for photo in photos]), mouth_teeth)
    record = VisitRecord(uid, revision, header, {}, previous.record.last_report if previous else {}, means)
    if groups := [photo_group(photo) for photo in photos]:
        algorithms = tuple(dict.fromkeys(group.algorithm for group in groups))
        sources = [group.photo for group in groups if group.photo]
        objects[REPORT] = encode_report(
            replace(edition, subject="plaque", algorithms=algorithms),
            groups,
            sources,
            predecessor(record),
        )
    cards = [_card(scan, all_values=len(scans) <= _MAX_CARDS_WITH_ALL_VALUES) for scan in scans]
    overall = [_describe_mean(mean) for mean in means]
    pdf = draw_pdf(
        edition, overall, cards, list(dict.fromkeys(caveat for each in records for caveat in each.caveats))
    )
    objects["visit.dcm"] = encode_pdf(edition, pdf)

    folder.mkdir(parents=True, exist_ok=True)
    record = save_objects(record, objects, folder)
    (folder / PDF).write_bytes(pdf)
    (folder / BUNDLE).write_text(visit_bundle(record, records, overall, pdf), encoding="utf-8")
    return record


def _surface_scores(photos: Sequence[ScanRecord]) -> list[SurfaceScore]:
    """A photo that names its tooth leads with that tooth's BQI."""
    return [
        SurfaceScore(str(photo.header.tooth), bqi, photo.details["disclosed"], photo.header.surface)
        for photo in photos
        if photo.header.tooth and (bqi := photo.measurements[0].value) is not None
    ]


def _describe_mean(mean: MouthMean) -> str:
    dye = {"yes": "disclosed", "no": "not disclosed", "unknown": "disclosure unknown"}[mean.disclosed]
    value = "not measured" if mean.bqi is None else f"{mean.bqi:g} % (tooth surfaces: {mean.surfaces})"
    missing = f" Missing: {', '.join(mean.missing_teeth)}." if mean.missing_teeth else ""
    return f"Mean BQI of the mouth, {dye}: {value}.{missing}"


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
        record.header.tooth or f"image {record.header.instance_number}",
        record.revision,
    )
    lines = [record.reason or headline.region.name]
    if all_values:
        lines += [_line(each, headline) for each in others if each.value is not None]
    preview = scan.folder / PREVIEW
    return Card(
        preview if preview.exists() else None,
        " · ".join(map(str, title)),
        f"{headline.measure.name}: {format_value(headline)}",
        lines,
    )
