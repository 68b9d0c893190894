"""Write a result's DICOM objects, pictures and FHIR Bundle to its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image
from pydicom import Dataset, dcmread
from pydicom.sr.coding import Code

from dicom_io.codes import MOUTH, tooth_code
from dicom_io.elements import assign, text
from dicom_io.geometry import Geometry
from dicom_io.outputs import Edition
from dicom_io.pictures import encode_key_image, encode_summary
from dicom_io.report import Group, encode_report
from dicom_io.segmentation import encode_segmentation
from dicom_io.summary import draw_summary, format_value, with_label_space
from dicom_io.uids import derive_uid
from node.fhir.resources import scan_bundle
from node.results.record import (
    B_SCANS,
    BUNDLE,
    LABELS,
    PREVIEW,
    REPORT,
    SUMMARY,
    SUMMARY_INSTANCE,
    Record,
    RecordT,
    ScanRecord,
    Stored,
    per_b_scan,
)
from node.tables import write_table
from pipelines.findings import Findings, Measurement
from pipelines.registry import PIPELINES

_REFERENCE = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")


def write_scan(
    record: ScanRecord,
    edition: Edition,
    findings: Findings,
    sources: Sequence[Dataset],
    geometry: Geometry,
    folder: Path,
) -> ScanRecord:
    pipeline = PIPELINES[record.pipeline]
    folder.mkdir(parents=True, exist_ok=True)
    objects = {}
    if findings.labels is not None and findings.labels.any():
        frames = findings.labels.reshape(-1, *findings.labels.shape[-2:])
        objects["segmentation.dcm"] = encode_segmentation(
            edition, sources, geometry, frames, findings.segments, findings.caveats
        )
    if record.is_in_visit_report:
        if findings.labels is not None:
            Image.fromarray(findings.labels).save(folder / LABELS, compress_level=1)
    else:
        groups = _line_groups(record, edition, findings)
        objects |= {f"key-image-{group.picture.InstanceNumber}.dcm": group.picture for group in groups}
        if groups:
            objects[REPORT] = encode_report(edition, groups, sources, predecessor(record))

    title = f"{pipeline.title} · {record.header.tooth}" if record.header.tooth else pipeline.title
    summary, outline = draw_summary(edition, findings, title)
    objects[SUMMARY_INSTANCE] = encode_summary(edition, summary)
    Image.fromarray(summary).save(folder / SUMMARY, compress_level=1)
    if findings.panels:
        Image.fromarray(findings.panels[0].rgb).save(folder / PREVIEW, quality=85)
    if columns := per_b_scan(record.details):
        rows = zip(*columns.values(), strict=True)
        write_table(
            folder / B_SCANS,
            ["b_scan", *columns],
            ((number, *row) for number, row in enumerate(rows, start=1)),
        )
    (folder / BUNDLE).write_text(scan_bundle(record), encoding="utf-8")
    return save_objects(replace(record, summary_outline=outline), objects, folder)


def photo_group(photo: Stored[ScanRecord]) -> Group:
    """A photo's values, beside its picture on the summary.

    On the photo itself, OHIF puts the whole photo's values off the screen, and each tooth's on its neighbour.
    """
    record, summary = photo.record, dcmread(photo.folder / SUMMARY_INSTANCE, stop_before_pixels=True)
    return Group(
        f"{PIPELINES[record.pipeline].title} {record.header.instance_number}",
        derive_uid("tracking", record.uid),
        summary,
        record.summary_outline,
        [(each, _site(record, each)) for each in record.measurements if each.value is not None],
        record.algorithm,
        record.caveats,
        record.header.dataset(),
    )


def _line_groups(record: ScanRecord, edition: Edition, findings: Findings) -> list[Group]:
    """Each value has a picture to itself, or a viewer would write the values over each other."""
    groups: list[Group] = []
    for measurement in record.measurements:
        if mark := measurement.mark:
            label = record.label(measurement)
            image = with_label_space(
                findings.key_images[mark.key_image], f"{label}\n{format_value(measurement)}", record.caveats
            )
            picture = encode_key_image(edition, image, index=len(groups) + 1)
            tracking_uid = derive_uid("tracking", record.measurement_uid(measurement))
            values = [(measurement, _site(record, measurement))]
            groups.append(
                Group(label, tracking_uid, picture, mark.points, values, record.algorithm, record.caveats)
            )
    return groups


def _site(record: ScanRecord, measurement: Measurement) -> Code:
    tooth = record.tooth_of(measurement)
    return tooth_code(tooth) if tooth else MOUTH


def predecessor(record: Record) -> Dataset | None:
    return assign(Dataset(), **record.last_report) if record.last_report else None


def save_objects(record: RecordT, objects: Mapping[str, Dataset], folder: Path) -> RecordT:
    for name, dataset in objects.items():
        dataset.save_as(folder / name, enforce_file_format=True)
    if report := objects.get(REPORT):
        record = replace(record, last_report={keyword: text(report, keyword) for keyword in _REFERENCE})
    return replace(record, dicom_files={name: text(each, "SOPInstanceUID") for name, each in objects.items()})
