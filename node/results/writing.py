"""Write a result's DICOM objects, pictures and FHIR Bundle to its folder."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from imagecodecs import PNG, png_encode
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, dcmread
from pydicom.sr.coding import Code
from pydicom.uid import KeyObjectSelectionDocumentStorage

from dicom_io.codes import MOUTH, tooth_code
from dicom_io.elements import text
from dicom_io.geometry import Geometry
from dicom_io.identity import Identity
from dicom_io.uids import derive_uid
from dicom_io.writing.outputs import Edition, Reference, reference_to
from dicom_io.writing.pictures import encode_key_image, encode_summary
from dicom_io.writing.rejection import WRONG_PATIENT, encode_rejection_note
from dicom_io.writing.report import Group, encode_report
from dicom_io.writing.segmentation import encode_segmentation
from dicom_io.writing.summary import draw_summary, format_value, with_heading, with_label_space
from node.base.csv_files import write_table
from node.results import file_names
from node.results.editing_state import save_state
from node.results.fhir.resources import scan_bundle
from node.results.record import RecordT, ScanRecord, Stored, per_b_scan
from pipelines.findings import Findings, Measurement
from pipelines.registry import PIPELINES


def write_scan(
    record: ScanRecord,
    edition: Edition,
    findings: Findings,
    sources: Sequence[Dataset],
    geometry: Geometry,
    folder: Path,
) -> ScanRecord:
    folder.mkdir(parents=True, exist_ok=True)
    if findings.state:
        save_state(findings.state, folder)
    objects = {}
    if findings.labels is not None and findings.labels.any():
        frames = findings.labels.reshape(-1, *findings.labels.shape[-2:])
        objects[file_names.SEGMENTATION] = encode_segmentation(
            edition,
            sources,
            geometry,
            frames,
            findings.segments,
            findings.caveats,
            is_edited=bool(record.corrections.edits),
        )
    if record.is_in_visit_report and findings.labels is not None:
        _save_png(findings.labels, folder / file_names.LABELS)
    objects |= _key_images(record, edition, findings)
    if findings.panels:
        Image.fromarray(findings.panels[0].rgb).save(folder / file_names.PREVIEW, quality=85)
    if columns := per_b_scan(record.details):
        rows = zip(*columns.values(), strict=True)
        write_table(
            folder / file_names.B_SCANS,
            ["b_scan", *columns],
            ((number, *row) for number, row in enumerate(rows, start=1)),
        )
    summary, outline = draw_summary(edition, findings, record.title)
    references = tuple(map(reference_to, sources)) or record.sources
    record = replace(record, summary_outline=outline, sources=references)
    return _write_reports(record, edition, objects, summary, folder)


def write_signed(record: ScanRecord, unsigned: Stored[ScanRecord], folder: Path) -> ScanRecord:
    """A new SR and summary. The segmentation and the key images stay the same objects."""
    kept: dict[str, Dataset] = {
        name: dcmread(folder / name, stop_before_pixels=True) for name in _carry_files(unsigned, folder)
    }
    return _write_reports(record, record.edition(), kept, _summary_again(record, unsigned), folder)


def write_reissued(
    record: ScanRecord, mended: Identity, previous: Stored[ScanRecord], folder: Path
) -> ScanRecord:
    edition = record.edition()
    objects = {
        name: edition.reissue(mended.write_to(dcmread(folder / name)))
        for name in _carry_files(previous, folder)
    }
    return _write_reports(record, edition, objects, _summary_again(record, previous), folder)


def _carry_files(previous: Stored[ScanRecord], folder: Path) -> list[str]:
    """Gives the DICOM objects among them. Retention may have deleted those."""
    folder.mkdir(parents=True, exist_ok=True)
    renewed = (file_names.REPORT, file_names.SUMMARY_INSTANCE, file_names.SUMMARY, file_names.BUNDLE)
    for path in previous.folder.iterdir():
        if path.name not in (*renewed, file_names.EDITING_STATE):
            shutil.copyfile(path, folder / path.name)
    return [name for name in previous.record.dicom_files if (folder / name).exists()]


def _summary_again(record: ScanRecord, previous: Stored[ScanRecord]) -> NDArray[np.uint8]:
    with Image.open(previous.folder / file_names.SUMMARY) as old:
        return with_heading(np.asarray(old), record.title, record.revision)


def summary_group(record: ScanRecord, summary: Dataset) -> Group:
    """Values that have no line, as a photo's, or the reason for none, beside the picture on the summary.

    On the photo itself, OHIF puts the whole photo's values off the screen, and each tooth's on its neighbour.
    """
    values = [(each, _site(record, each)) for each in record.measurements if each.value is not None]
    withdrawal = record.revision.withdrawal
    label = f"{PIPELINES[record.pipeline].title} {record.header.instance_number}"
    label = f"{label}, {record.grading}" if record.grading else label
    return Group(
        f"WITHDRAWN: {label}" if withdrawal else label,
        derive_uid("tracking", record.uid),
        summary,
        record.summary_outline,
        values,
        record.algorithm,
        (*filter(None, (record.reason, withdrawal)), *record.caveats),
        record.header.dataset() if values else None,
    )


def save_objects(record: RecordT, objects: Mapping[str, Dataset], folder: Path) -> RecordT:
    """Those that are in the folder already are only listed."""
    for name, dataset in objects.items():
        if reference_to(dataset) not in record.issued:
            dataset.save_as(folder / name, enforce_file_format=True)
    return replace(
        record,
        dicom_files={name: text(each, "SOPInstanceUID") for name, each in objects.items()},
        issued=tuple(dict.fromkeys((*record.issued, *map(reference_to, objects.values())))),
    )


def rejection_note(
    edition: Edition, issued: Sequence[Reference], reason: str, *, is_misfiled: bool
) -> Dataset:
    rejected = [each for each in issued if each.sop_class != KeyObjectSelectionDocumentStorage]
    return encode_rejection_note(edition, rejected, reason, is_misfiled=is_misfiled)


def _write_reports(
    record: ScanRecord,
    edition: Edition,
    objects: dict[str, Dataset],
    summary: NDArray[np.uint8],
    folder: Path,
) -> ScanRecord:
    picture = encode_summary(edition, summary)
    groups = [
        _line_group(record, each, objects[name]) for name, each in _marked(record).items() if name in objects
    ]
    # Until it is reviewed, a photo is in its visit's SR alone.
    if not groups and (record.revision.is_reviewed or record.has_had_report):
        groups = [summary_group(record, picture)]
    if groups:
        sources = [each.stand_in(record.header) for each in record.sources]
        objects[file_names.REPORT] = encode_report(edition, groups, sources, record.issued)
    objects[file_names.SUMMARY_INSTANCE] = picture
    if reason := record.revision.withdrawal:
        objects[file_names.REJECTION_NOTE] = rejection_note(
            edition, record.issued, reason, is_misfiled=reason == WRONG_PATIENT
        )
    _save_png(summary, folder / file_names.SUMMARY)
    (folder / file_names.BUNDLE).write_text(scan_bundle(record), encoding="utf-8")
    return save_objects(record, objects, folder)


def _save_png(pixels: NDArray[np.uint8], path: Path) -> None:
    path.write_bytes(png_encode(pixels, level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.SUB))


def _marked(record: ScanRecord) -> dict[str, Measurement]:
    """By the name of its key image. Each has its own, or a viewer would write values over each other."""
    marked = (each for each in record.measurements if each.mark)
    return {f"key-image-{index}.dcm": each for index, each in enumerate(marked, start=1)}


def _key_images(record: ScanRecord, edition: Edition, findings: Findings) -> dict[str, Dataset]:
    pictures = {}
    for index, (name, measurement) in enumerate(_marked(record).items(), start=1):
        assert measurement.mark
        label = f"{record.label(measurement)}\n{format_value(measurement)}"
        image = with_label_space(findings.key_images[measurement.mark.key_image], label, record.caveats)
        pictures[name] = encode_key_image(edition, image, index)
    return pictures


def _line_group(record: ScanRecord, measurement: Measurement, picture: Dataset) -> Group:
    assert measurement.mark
    return Group(
        record.label(measurement),
        derive_uid("tracking", record.measurement_uid(measurement)),
        picture,
        measurement.mark.points,
        [(measurement, _site(record, measurement))],
        record.algorithm,
        record.caveats,
    )


def _site(record: ScanRecord, measurement: Measurement) -> Code:
    tooth = record.tooth_of(measurement)
    return tooth_code(tooth) if tooth else MOUTH
