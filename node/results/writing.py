"""Write a result's DICOM objects, pictures and FHIR Bundle to its folder."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image
from pydicom import Dataset, dcmread

from dicom_io.codes import MOUTH, tooth_code
from dicom_io.geometry import Geometry
from dicom_io.outputs import Edition
from dicom_io.pictures import encode_key_images, encode_summary
from dicom_io.report import ReportedValue, encode_report
from dicom_io.segmentation import encode_segmentation
from dicom_io.summary import draw_summary
from node.fhir.resources import scan_bundle
from node.results.record import (
    B_SCANS,
    BUNDLE,
    LABELS,
    PREVIEW,
    REPORT,
    SUMMARY,
    Record,
    ScanRecord,
    Stored,
    per_b_scan,
)
from node.tables import write_table
from pipelines.findings import Findings
from pipelines.registry import PIPELINES


def write_scan(
    record: ScanRecord,
    edition: Edition,
    findings: Findings,
    sources: Sequence[Dataset],
    geometry: Geometry,
    folder: Path,
    previous: Stored[ScanRecord] | None,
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
        key_images = encode_key_images(edition, findings.key_images)
        if values := reported_values(record, key_images):
            objects |= {f"key-image-{image.InstanceNumber}.dcm": image for image in key_images}
            objects[REPORT] = encode_report(edition, values, sources, previous_report(previous))

    summary = draw_summary(
        edition, findings, " · ".join(filter(None, (pipeline.title, str(record.header.tooth or ""))))
    )
    objects["summary.dcm"] = encode_summary(edition, summary)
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
    return replace(record, dicom_files=save_objects(objects, folder))


def reported_values(record: ScanRecord, key_images: Sequence[Dataset] = ()) -> list[ReportedValue]:
    source = record.header.dataset()
    return [
        ReportedValue(
            measurement,
            mark,
            source if mark.key_image is None else key_images[mark.key_image],
            record.label(measurement),
            f"2.25.{uuid.UUID(record.measurement_uid(measurement)).int}",
            tooth_code(tooth) if (tooth := record.tooth_of(measurement)) else MOUTH,
            record.algorithm,
            record.caveats,
        )
        for measurement in record.measurements
        if measurement.value is not None and (mark := measurement.mark)
    ]


def previous_report(previous: Stored[Record] | None) -> Dataset | None:
    return dcmread(previous.folder / REPORT) if previous and REPORT in previous.record.dicom_files else None


def save_objects(objects: Mapping[str, Dataset], folder: Path) -> dict[str, str]:
    for name, dataset in objects.items():
        dataset.save_as(folder / name, enforce_file_format=True)
    return {name: str(dataset.SOPInstanceUID) for name, dataset in objects.items()}
