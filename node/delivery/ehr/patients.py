"""Find an image's patient in the EHR. A result is never filed on a guess."""

from collections.abc import Sequence

from dicom_io.header import Header, Patient
from dicom_io.identity import Identity, read_identity
from node.config.site_file import FhirDestination
from node.delivery.ehr.client import DeliveryError, FhirClient, id_in
from node.results.fhir.terminology import Json

_MOST_MERGES = 8
_SEXES = {"male": "M", "female": "F"}


class _UnknownIdError(DeliveryError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason, passing=False)


def find_patient(
    client: FhirClient, destination: FhirDestination, headers: Sequence[Header], ids: Sequence[Patient] = ()
) -> str:
    """A reference to the one Patient that has the headers' id, and whom each of them confirms.

    If there is none, the person's other `ids` are tried.
    """
    identities, errors = [read_identity(each.dataset()) for each in headers], []
    for patient in dict.fromkeys((headers[0].patient, *ids)):
        try:
            return _find_by_id(client, destination, patient, identities)
        except _UnknownIdError as error:
            errors.append(error)
    raise errors[0]


def is_same_patient(client: FhirClient, subject: str | None, patient: str) -> bool:
    """Or one that has been merged into them."""
    if subject in (None, patient):
        return subject == patient
    found = client.read(str(subject))
    return found is not None and f"Patient/{_merges(client, found)[-1]['id']}" == patient


def _find_by_id(
    client: FhirClient, destination: FhirDestination, patient: Patient, identities: Sequence[Identity]
) -> str:
    if not patient.id:
        raise _held("The image has no patient id: file it under its patient, with Wrong patient.")
    system = destination.issuers.get(patient.issuer) if patient.issuer else destination.patient_id_system
    if not system:
        key = f"the issuer '{patient.issuer}' to issuers" if patient.issuer else "patient_id_system"
        raise _UnknownIdError(
            f"No identifier system is known for this patient's id: add {key} in the site file."
        )
    chains = [
        _merges(client, each) for each in client.find("Patient", {"system": system, "value": patient.id})
    ]
    if len(survivors := {chain[-1]["id"]: chain[-1] for chain in chains}) != 1:
        raise (_held if survivors else _UnknownIdError)(
            f"The EHR has {len(survivors) or 'no'} patients with this id: register or merge the patient."
        )
    (survivor,) = survivors.values()
    if survivor.get("active") is False:
        raise _held(
            "The EHR's patient with this id is inactive: reactivate them, or merge them into their record."
        )
    records = [_identity(each) for chain in chains for each in chain]
    for identity in identities:
        # The EHR's staff have said that these records are of one person, so any of them can confirm.
        if not any(map(identity.confirms, records)):
            if conflicts := " and ".join(identity.conflicts(_identity(survivor))):
                raise _held(f"The EHR's patient with this id has another {conflicts}: check who it is.")
            raise _held(
                "Neither a birth date nor a name confirms the patient: add one to the image or the EHR."
            )
    return f"Patient/{survivor['id']}"


def _merges(client: FhirClient, patient: Json) -> list[Json]:
    """The patient, and each record that has replaced them in turn."""
    chain = [patient]
    while links := [each for each in chain[-1].get("link", []) if each.get("type") == "replaced-by"]:
        kind, _, _ = (
            (reference := links[0].get("other", {}).get("reference", ""))
            .split("/_history")[0]
            .rpartition("/")
        )
        can_follow = len(links) == 1 and kind.endswith("Patient") and len(chain) <= _MOST_MERGES
        if not (successor := can_follow and client.read(f"Patient/{id_in(reference)}")):
            raise _held(
                "The EHR has merged this patient into a record that cannot be found: mend the link there."
            )
        chain.append(successor)
    return chain


def _identity(patient: Json) -> Identity:
    names = (
        " ".join((each.get("family", ""), *each.get("given", []))).strip() or each.get("text", "")
        for each in patient.get("name", [])
    )
    return Identity("=".join(names), patient.get("birthDate", ""), _SEXES.get(patient.get("gender", ""), ""))


def _held(reason: str) -> DeliveryError:
    return DeliveryError(reason, passing=False)
