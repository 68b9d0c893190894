"""Revisions of one result, and of its visit."""

import json
from dataclasses import replace

from dicom_io.header import read_header
from dicom_io.writing.outputs import RevisionStamp
from node.config.profiles import DEFAULT_PROFILE
from node.config.site_file import FhirDestination
from node.results.fhir.resources import scan_bundle, visit_bundle
from node.results.record import Corrections, Record, ScanRecord
from pipelines.findings import Algorithm, Concept, Measure, Measurement
from pipelines.teeth import Tooth
from tests.support.datasets import scan_dataset

EHR = FhirDestination(
    name="ehr", kind="fhir", url="http://127.0.0.1/fhir", patient_id_system="urn:example:mrn"
)
DISTANCE = Measure("gumline-crest", "Gumline to bone crest", "mm")


def record(number, values):
    """Of eight parts, those past `values` are dropped."""
    parts = [
        Measurement(DISTANCE, Concept(f"part-{index}", "A part"), 1.0, uncertainty=0.1) for index in range(8)
    ]
    kept = tuple(
        replace(part, value=value, absent_reason="Out of sight.")
        for part, value in zip(parts, values, strict=False)
    )
    header = read_header(scan_dataset(tooth=Tooth("FDI", 11)))
    return ScanRecord(
        "result",
        RevisionStamp(number),
        header,
        {},
        (),
        "periodontal",
        Algorithm("Test", "1"),
        kept,
        tuple(parts[len(kept) :]),
        (),
        {},
        DEFAULT_PROFILE,
        Corrections(),
        kept,
    )


def bundle(number, values):
    return json.loads(scan_bundle(record(number, values)))


def report_bundle(number, values):
    scan = record(number, values)
    return json.loads(
        visit_bundle(Record("visit", RevisionStamp(number), scan.header, {}, {}), [scan], [], b"%PDF-1.4")
    )
