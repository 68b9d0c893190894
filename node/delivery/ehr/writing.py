"""File a Bundle's resources in an EHR: no duplicates, and never an older revision over a newer one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from node.config.site_file import FhirDestination
from node.delivery.ehr.client import DeliveryError, FhirClient, check_status, id_in, identifier_query
from node.results.fhir.terminology import REVISION_SYSTEM, Json

_TRANSACTION_ENTRIES = 8  # Medplum's limit when they are conditional
_REQUEST_HEADERS = {"ifNoneExist": "If-None-Exist", "ifMatch": "If-Match"}


@dataclass(frozen=True)
class _Write:
    full_url: str
    resource: Json
    request: Json  # as in a transaction's entry


def write_bundle(client: FhirClient, destination: FhirDestination, bundle: Json, patient: str | None) -> None:
    """Everything is read before anything is written, so a conflict leaves the EHR as it was.

    A withdrawal needs no `patient`: it only changes what the EHR has already, whoever that is filed under.
    """
    resources = {
        entry["fullUrl"]: entry["resource"]
        for entry in bundle["entry"]
        if entry["resource"]["resourceType"] not in destination.omit
    }
    filed = {
        url: found for url, each in resources.items() if (found := _find_existing(client, each, patient))
    }
    resources = {
        url: each | {"subject": {"reference": patient} if patient else filed[url].get("subject")}
        if "subject" in each
        else each
        for url, each in resources.items()
        if patient or url in filed
    }
    newest = dict(sorted(map(_revision, filed.values())))  # of each result
    writes = [
        write
        for url, resource in resources.items()
        if (write := _plan(url, resource, filed.get(url), newest))
    ]

    # By an entry's URL: the server's reference, or None for what the server will not have.
    references: dict[str, str | None] = {entry["fullUrl"]: None for entry in bundle["entry"]}
    for write in writes:
        del references[write.full_url]
    references |= {url: f"{found['resourceType']}/{found['id']}" for url, found in filed.items()}

    size, send = (_TRANSACTION_ENTRIES, _send_together) if destination.transactions else (1, _send_alone)
    for first in range(0, len(writes), size):
        batch = [
            _Write(each.full_url, _resolved(each.resource, references), each.request)
            for each in writes[first : first + size]
        ]
        for write, new_id in zip(batch, send(client, batch), strict=True):
            if write.full_url not in references:
                if not new_id:
                    raise DeliveryError("The server did not say where it stored a resource.", passing=True)
                references[write.full_url] = f"{write.resource['resourceType']}/{new_id}"


def _find_existing(client: FhirClient, resource: Json, patient: str | None) -> Json | None:
    kind = resource["resourceType"]
    found = client.find(kind, resource["identifier"][0])
    if patient and "subject" in resource:
        subjects = (each.get("subject", {}).get("reference", "") for each in found)
        if any(f"Patient/{id_in(subject)}" != patient for subject in subjects):
            raise DeliveryError(
                f"The EHR has this {kind} under another patient: check whose it is.", passing=False
            )
    if len(found) > 1 and any(_revision(resource)):
        raise DeliveryError(f"The EHR has several copies of this {kind}: remove all but one.", passing=False)
    return found[0] if found else None


def _plan(url: str, resource: Json, existing: Json | None, newest: dict[str, int]) -> _Write | None:
    kind, (result, number) = resource["resourceType"], _revision(resource)
    if number < newest.get(result, 0):
        return None
    if existing is None:
        create = {"method": "POST", "url": kind, "ifNoneExist": identifier_query(resource["identifier"][0])}
        return None if resource.get("status") == "entered-in-error" else _Write(url, resource, create)
    if _revision(existing) == (result, number):
        if existing.get("valueQuantity", {}).get("value") != resource.get("valueQuantity", {}).get("value"):
            reason = (
                "The EHR has another value under this revision, perhaps from another node: correct it there."
            )
            raise DeliveryError(reason, passing=False)
        return None
    update = {"method": "PUT", "url": f"{kind}/{existing['id']}"}
    if version := existing.get("meta", {}).get("versionId"):
        update["ifMatch"] = f'W/"{version}"'
    return _Write(url, resource | {"id": existing["id"]}, update)


def _revision(resource: Json) -> tuple[str, int]:
    """The result, and its revision's number. A Device or an ImagingStudy has neither, and never changes."""
    for identifier in resource["identifier"]:
        if identifier.get("system") == REVISION_SYSTEM:
            result, _, number = identifier["value"].rpartition("/")
            return result, int(number)
    return "", 0


def _resolved(value: Any, references: dict[str, str | None]) -> Any:
    """A copy in which references to entries are the server's, and those to omitted resources are gone."""
    if isinstance(value, list):
        return [item for each in value if (item := _resolved(each, references)) is not None] or None
    if not isinstance(value, dict):
        return value
    if value.get("reference") in references:
        reference = references[value["reference"]]
        return reference and {"reference": reference}
    return {key: item for key, each in value.items() if (item := _resolved(each, references)) is not None}


def _send_alone(client: FhirClient, batch: Sequence[_Write]) -> list[str]:
    (write,) = batch
    headers = {header: write.request[key] for key, header in _REQUEST_HEADERS.items() if key in write.request}
    return [
        client.request(write.request["method"], write.request["url"], write.resource, headers).get("id", "")
    ]


def _send_together(client: FhirClient, batch: Sequence[_Write]) -> list[str]:
    entries = [
        {"resource": each.resource, "request": each.request}
        | ({} if "id" in each.resource else {"fullUrl": each.full_url})
        for each in batch
    ]
    answer = client.request("POST", "", {"resourceType": "Bundle", "type": "transaction", "entry": entries})
    answers = answer.get("entry", [])
    if len(answers) != len(batch):
        raise DeliveryError(
            "The server did not answer each entry of a transaction: set transactions = false.", passing=False
        )
    for each in answers:  # a server that is not atomic reports a failed entry under HTTP 200
        check_status(int(each["response"]["status"][:3]), each["response"].get("outcome", {}))
    return [
        each.get("resource", {}).get("id") or id_in(each["response"].get("location", "")) for each in answers
    ]
