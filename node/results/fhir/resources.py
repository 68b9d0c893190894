"""Records to FHIR R4 Bundles. The first identifier of each resource says which resource it is."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from fhir.resources.R4B.bundle import Bundle
from pydicom.sr.codedict import codes

from dicom_io.codes import private_code
from dicom_io.header import Header
from dicom_io.kinds import MANUFACTURER
from dicom_io.uids import derive_uuid
from dicom_io.writing.outputs import NOT_A_DEVICE, RevisionStamp, describe
from dicom_io.writing.summary import format_value
from node.results.fhir import terminology as terms
from node.results.fhir.terminology import Json
from node.results.record import Record, ScanRecord
from pipelines.findings import Algorithm, Measurement


def scan_bundle(record: ScanRecord) -> str:
    return _bundle(_scan_resources(record, dropped_too=True))


def visit_bundle(visit: Record, scans: Sequence[ScanRecord], overall: Sequence[str], pdf: bytes) -> str:
    """It repeats the scans' resources, so that every reference is to an entry."""
    resources = [resource for scan in scans for resource in _scan_resources(scan, dropped_too=False)]
    headlines = [
        f"{scan.label(scan.measurements[0])}: {format_value(scan.measurements[0])}." for scan in scans
    ]
    report = {
        "resourceType": "DiagnosticReport",
        **_about(visit, visit.uid),
        "code": terms.coded(codes.LN.DiagnosticImagingReport),
        "imagingStudy": [_reference(_imaging_study(visit.header))],
        "result": [_reference(each) for each in resources if each["resourceType"] == "Observation"] or None,
        "conclusion": " ".join((*overall, *headlines)),
        "presentedForm": [
            {
                "contentType": "application/pdf",
                "data": b64encode(pdf),
                "title": f"Gumline visit report ({visit.revision})",
            }
        ],
    }
    return _bundle([_imaging_study(visit.header), *resources, report])


def _scan_resources(record: ScanRecord, *, dropped_too: bool) -> list[Json]:
    device, study = _device(record.algorithm), _imaging_study(record.header)
    origin = {"device": _reference(device), "partOf": [_reference(study)]}
    observations = [_observation(record, each) | origin | _value(each) for each in record.measurements]
    withdrawn = [
        _observation(record, each) | origin | {"status": "entered-in-error"} for each in record.dropped
    ]
    return [device, study, *observations, *(withdrawn if dropped_too else ())]


def _about(record: Record, uid: str) -> Json:
    """What an Observation and a DiagnosticReport share."""
    revision = {"system": terms.REVISION_SYSTEM, "value": f"{record.uid}/{record.revision.number}"}
    return {
        "identifier": [_identifier(uid), revision],
        "status": _status(record.revision),
        "subject": _subject(record.header),
        "effectiveDateTime": record.header.acquired,
        "issued": datetime.now(UTC).isoformat(timespec="seconds"),
        "performer": [{"display": each.name} for each in record.revision.signatures] or None,
    }


def _status(revision: RevisionStamp) -> str:
    if revision.withdrawal:
        return "entered-in-error"
    if not revision.signatures:
        return "preliminary"
    return "corrected" if revision.follows_signed else "final"


def _observation(record: ScanRecord, measurement: Measurement) -> Json:
    components = [
        {
            "code": terms.own_concept(terms.REGION),
            "valueCodeableConcept": terms.coded(private_code(measurement.region)),
        }
    ]
    if measurement.uncertainty is not None and measurement in record.measurements:
        spread = _quantity(measurement.uncertainty, measurement)
        components.append({"code": terms.own_concept(terms.UNCERTAINTY), "valueQuantity": spread})
    return {
        "resourceType": "Observation",
        **_about(record, record.measurement_uid(measurement)),
        "category": terms.CATEGORIES,
        "code": terms.own_concept(measurement.measure) | {"text": record.label(measurement)},
        "bodySite": terms.body_site(record.tooth_of(measurement)),
        "method": {"text": describe(record.algorithm)},
        "note": [
            {
                "text": " ".join(
                    filter(None, (record.revision.withdrawal, *record.lasting_caveats, NOT_A_DEVICE))
                )
            }
        ],
        "component": components,
    }


def _value(measurement: Measurement) -> Json:
    if measurement.value is None:
        return {"dataAbsentReason": terms.absent_reason(measurement.absent_reason)}
    return {"valueQuantity": _quantity(measurement.value, measurement)}


def _quantity(value: float, measurement: Measurement) -> Json:
    unit = measurement.measure.unit
    return {"value": value, "unit": unit, "system": terms.UCUM, "code": unit}


def _device(algorithm: Algorithm) -> Json:
    return {
        "resourceType": "Device",
        "identifier": [_identifier(derive_uuid("device", describe(algorithm)))],
        "manufacturer": MANUFACTURER,
        "deviceName": [{"name": algorithm.name, "type": "model-name"}],
        "version": [{"value": algorithm.version}],
        "note": [{"text": describe(algorithm)}],
    }


def _imaging_study(header: Header) -> Json:
    return {
        "resourceType": "ImagingStudy",
        "identifier": [{"system": terms.DICOM_UID_SYSTEM, "value": f"urn:oid:{header.study_uid}"}],
        "status": "available",
        "subject": _subject(header),
    }


def _subject(header: Header) -> Json:
    """Only an EHR knows its own Patient: delivery puts that in this one's place."""
    patient = header.patient
    if not patient.id:
        return {"type": "Patient", "display": "Unidentified"}
    assigner = {"display": patient.issuer} if patient.issuer else None
    return {"type": "Patient", "identifier": {"value": patient.id, "assigner": assigner}}


def _identifier(uid: object) -> Json:
    return {"system": terms.RESOURCE_ID_SYSTEM, "value": f"urn:uuid:{uid}"}


def _full_url(resource: Json) -> str:
    return f"urn:uuid:{derive_uuid('entry', resource['identifier'][0]['value'])}"


def _reference(resource: Json) -> Json:
    return {"reference": _full_url(resource)}


def _bundle(resources: Iterable[Json]) -> str:
    """Each resource once, after those that it refers to."""
    by_url = {_full_url(resource): resource for resource in resources}
    entries = [{"fullUrl": url, "resource": resource} for url, resource in by_url.items()]
    return str(Bundle.model_validate({"type": "collection", "entry": entries}).model_dump_json(indent=1))
