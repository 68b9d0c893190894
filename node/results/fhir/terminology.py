"""Code systems and identifier systems."""

from typing import Any

from pydicom.sr.coding import Code

from dicom_io.codes import MOUTH, PRIVATE_SCHEME, PRIVATE_SCHEME_UID, tooth_code
from dicom_io.uids import derive_uid
from pipelines.findings import Concept
from pipelines.teeth import Tooth

Json = dict[str, Any]

CODE_SYSTEM = f"urn:oid:{PRIVATE_SCHEME_UID}"
RESOURCE_ID_SYSTEM = "urn:ietf:rfc:3986"
REVISION_SYSTEM = f"urn:oid:{derive_uid('revision')}"  # values are "<result>/<revision number>"
DICOM_UID_SYSTEM = "urn:dicom:uid"
UCUM = "http://unitsofmeasure.org"

REGION = Concept("region", "Region measured")
UNCERTAINTY = Concept("uncertainty-95", "Half-width of the 95% interval")

_HL7 = "http://terminology.hl7.org/CodeSystem"
_SYSTEMS = {"SCT": "http://snomed.info/sct", "LN": "http://loinc.org", PRIVATE_SCHEME: CODE_SYSTEM}
_DENTAL_CATEGORIES = "http://hl7.org/fhir/us/dental-data-exchange/CodeSystem/dental-category"

CATEGORIES = [
    {"coding": [{"system": f"{_HL7}/observation-category", "code": "imaging", "display": "Imaging"}]},
    {"coding": [{"system": _DENTAL_CATEGORIES, "code": "dental", "display": "Dental"}]},
]


def coded(code: Code) -> Json:
    """Without a display, which must be the code system's own wording: DICOM's and a region's may differ."""
    return {
        "coding": [{"system": _SYSTEMS[code.scheme_designator], "code": code.value}],
        "text": code.meaning,
    }


def own_concept(concept: Concept) -> Json:
    return {
        "coding": [{"system": CODE_SYSTEM, "code": concept.key, "display": concept.name}],
        "text": concept.name,
    }


def absent_reason(reason: str | None) -> Json:
    return {"coding": [{"system": f"{_HL7}/data-absent-reason", "code": "unknown"}], "text": reason}


def body_site(tooth: Tooth | None) -> Json:
    site = coded(tooth_code(tooth) if tooth else MOUTH)
    if tooth and tooth.numbering == "FDI" and tooth.number < 50:  # the code system has no primary teeth
        site["coding"].append({"system": f"{_HL7}/ex-tooth", "code": str(tooth.number)})
    return site
