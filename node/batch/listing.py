"""results.json, results.csv and mouths.csv."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from node.base.csv_files import write_table
from node.batch.run import AnalysedItem
from node.results import file_names as names
from node.results.record import NoResult, ScanRecord
from pipelines.registry import pipeline_of_mean

RESULTS_JSON, RESULTS_CSV, MOUTHS_CSV = FILE_NAMES = ("results.json", "results.csv", "mouths.csv")

_COLUMNS = (
    "source", "status", "pipeline", "patient_id", "issuer", "acquired", "tooth", "surface", "disclosed",
    "measure", "region", "value", "unit", "uncertainty", "reason", "caveats",
)  # fmt: skip


def write_listings(entries: Sequence[AnalysedItem], out: Path) -> None:
    listing = [_json_entry(entry, out) for entry in entries]
    (out / RESULTS_JSON).write_text(json.dumps(listing, indent=1, allow_nan=False), encoding="utf-8")
    rows = (row for entry in entries for row in _rows(entry))
    write_table(out / RESULTS_CSV, _COLUMNS, ([row.get(column) for column in _COLUMNS] for row in rows))

    visits = {entry.visit.folder: entry.visit.record for entry in entries if entry.visit}
    means = [
        {
            "patient_id": each.header.patient.id,
            "issuer": each.header.patient.issuer,
            "acquired": each.header.acquired,
        }
        | pipeline_of_mean(mean).mean_cells(mean)
        for each in visits.values()
        for mean in each.mouth_means
    ]
    if means:
        columns = list(dict.fromkeys(column for row in means for column in row))
        write_table(out / MOUTHS_CSV, columns, ([row.get(column) for column in columns] for row in means))
    else:
        (out / MOUTHS_CSV).unlink(missing_ok=True)


def _json_entry(entry: AnalysedItem, out: Path) -> dict[str, Any]:
    result = entry.outcome.result
    listed: dict[str, Any] = {
        "source": str(entry.item.source),
        "status": result.status,
        "reason": result.reason,
    }
    if len(entry.item.paths) > 1:
        listed["sources"] = [str(path) for path in entry.item.paths]
    listed["files"] = _files(entry, result, out) if isinstance(result, ScanRecord) else {"dicom": []}
    listed["seconds"] = {
        "analysis": round(entry.outcome.analysis_seconds, 3),
        "total": round(entry.seconds, 3),
    }
    if isinstance(result, ScanRecord):
        listed |= {
            result.pipeline: result.details,
            "algorithm": asdict(result.algorithm),
            "profile": entry.item.profile.name,
            "caveats": result.caveats,
        }
    return listed


def _files(entry: AnalysedItem, record: ScanRecord, out: Path) -> dict[str, Any]:
    dicom = [entry.folder / name for name in record.dicom_files]
    if not entry.item.is_dicom:
        dicom.insert(0, entry.folder / names.WRAPPED_SOURCE)
    others = {
        "fhir": names.BUNDLE,
        "summary": names.SUMMARY,
        "labels": names.LABELS,
        "b_scans": names.B_SCANS,
    }
    paths = {key: entry.folder / name for key, name in others.items()}
    if visit := entry.visit:
        # The visit's SR holds the photos' values. A volume has its own.
        shared = (
            name for name in visit.record.dicom_files if name != names.REPORT or record.is_in_visit_report
        )
        dicom += [visit.folder / name for name in shared]
        paths |= {"pdf": visit.folder / names.PDF, "visit_fhir": visit.folder / names.BUNDLE}
    return {"dicom": [path.relative_to(out).as_posix() for path in dicom]} | {
        key: path.relative_to(out).as_posix() for key, path in paths.items() if path.exists()
    }


def _rows(entry: AnalysedItem) -> Iterator[dict[str, object]]:
    result = entry.outcome.result
    row = {"source": str(entry.item.source), "status": result.status.value}
    if isinstance(result, NoResult):
        yield row | {"reason": result.reason}
        return
    header = result.header
    for measurement in result.measurements:
        tooth = result.tooth_of(measurement)
        yield row | {
            "pipeline": result.pipeline,
            "patient_id": header.patient.id,
            "issuer": header.patient.issuer,
            "acquired": header.acquired,
            "tooth": tooth and str(tooth),
            "surface": result.assessment.surface,
            "disclosed": result.details.get("disclosed"),
            "measure": measurement.measure.key,
            "region": measurement.region.key,
            "value": measurement.value,
            "unit": measurement.measure.unit,
            "uncertainty": measurement.uncertainty,
            "reason": measurement.absent_reason,
            "caveats": " ".join(result.caveats),
        }
