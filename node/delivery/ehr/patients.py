"""Find an image's patient in the EHR. A result is never filed on a guess."""

from collections.abc import Sequence

from pydicom.valuerep import PersonName

from dicom_io.elements import text
from dicom_io.header import Header
from node.config.site_file import FhirDestination
from node.delivery.ehr.client import DeliveryError, FhirClient
from node.delivery.ehr.names import names_agree
from node.results.fhir.terminology import Json


def find_patient(client: FhirClient, destination: FhirDestination, headers: Sequence[Header]) -> str:
    """A reference to the one Patient that has the headers' id, and whom each of them confirms."""
    patient = headers[0].patient
    if not patient.id:
        raise _held("The image has no patient id: export it again with one, under a new UID.")
    system = destination.issuers.get(patient.issuer) if patient.issuer else destination.patient_id_system
    if not system:
        key = f"the issuer '{patient.issuer}' to issuers" if patient.issuer else "patient_id_system"
        raise _held(f"No identifier system is known for this patient's id: add {key} in the site file.")
    matches = client.find("Patient", {"system": system, "value": patient.id})
    if len(matches) != 1:
        raise _held(
            f"The EHR has {len(matches) or 'no'} patients with this id: register or merge the patient."
        )
    (match,) = matches
    if any(link.get("type") == "replaced-by" for link in match.get("link", [])):
        raise _held("The EHR has merged this patient into another: file the visit's PDF there by hand.")
    for header in headers:
        _confirm(header, match)
    return f"Patient/{match['id']}"


def _confirm(header: Header, match: Json) -> None:
    source = header.dataset()
    checks = {
        "birth date": _birth_dates_agree(text(source, "PatientBirthDate"), match.get("birthDate", "")),
        "name": names_agree(PersonName(text(source, "PatientName")), match.get("name", [])),
    }
    if conflicts := [fact for fact, agrees in checks.items() if agrees is False]:
        raise _held(f"The EHR's patient with this id has another {' and '.join(conflicts)}: check who it is.")
    if True not in checks.values():
        raise _held("Neither a birth date nor a name confirms the patient: add one to the image or the EHR.")


def _held(reason: str) -> DeliveryError:
    return DeliveryError(reason, passing=False)


def _birth_dates_agree(dicom_date: str, fhir_date: str) -> bool | None:
    """None where it cannot be told. A year or a month alone can conflict, but confirms nothing."""
    fhir_digits = fhir_date.replace("-", "")
    if not dicom_date or not fhir_digits:
        return None
    if not dicom_date.startswith(fhir_digits):
        return False
    return True if fhir_digits == dicom_date else None
