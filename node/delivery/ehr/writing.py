"""File a Bundle's resources in an EHR: no duplicates, and never an older revision over a newer one."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from node.config.site_file import FhirDestination
from node.delivery.ehr.client import (
    DeliveryError,
    FhirClient,
    check_status,
    has_identifier,
    id_in,
    identifier_query,
)
from node.delivery.ehr.documents import DOCUMENT, document_revision, find_documents
from node.delivery.ehr.patients import is_same_patient
from node.results.fhir.terminology import REVISION_SYSTEM, Json
from node.store.tables import EhrResource

SEARCH_LAG_SECONDS = 60.0  # that a document, which has no conditional create, is given to show in a search

_TRANSACTION_ENTRIES = 8  # Medplum's limit when they are conditional
_REQUEST_HEADERS = {"ifNoneExist": "If-None-Exist", "ifMatch": "If-Match"}


@dataclass(frozen=True)
class Ledger:
    """What the node knows of each resource, by `key_of`."""

    entries: Mapping[str, EhrResource] = field(default_factory=lambda: defaultdict(EhrResource))
    save: Callable[[], None] = lambda: None

    def of(self, resource: Json) -> EhrResource:
        return self.entries[key_of(resource)]


@dataclass(frozen=True)
class _Write:
    full_url: str
    resource: Json
    request: Json  # as in a transaction's entry


def key_of(resource: Json) -> str:
    return f"{resource['resourceType']} {resource['identifier'][0]['value']}"


def write_bundle(
    client: FhirClient,
    destination: FhirDestination,
    bundle: Json,
    patient: str | None,
    ledger: Ledger | None = None,
) -> None:
    """Everything is read before anything is written, so a conflict leaves the EHR as it was.

    A withdrawal needs no `patient`: it only changes what the EHR may have already, under whomever.
    """
    ledger = ledger or Ledger()
    entries = [
        each for each in bundle["entry"] if each["resource"]["resourceType"] in destination.resource_types
    ]
    resources: dict[str, Json] = {each["fullUrl"]: each["resource"] for each in entries}
    unsettled = {
        url: each for url, each in resources.items() if not _is_settled(each, ledger.of(each), patient)
    }
    filed = {url: _look_up(client, each, ledger.of(each), patient) for url, each in unsettled.items()}
    # Of each result. A revision that is late must not bring back what a newer one dropped.
    newest = dict(sorted((_revision(each)[0], ledger.of(each).revision or 0) for each in resources.values()))
    writes = [
        write
        for url, each in unsettled.items()
        if _revision(each)[1] >= newest[_revision(each)[0]]
        and (write := _plan(url, each, filed[url], ledger.of(each), patient))
    ]
    if creates := [each for each in writes if "id" not in each.resource]:
        for write in creates:  # so that a withdrawal still finds it, should the answer be lost
            known = ledger.of(write.resource)
            known.offered_at, known.subject = time.time(), _subject(write.resource)
        ledger.save()

    def resolved(write: _Write, batch: Sequence[_Write] = ()) -> _Write:
        """By an entry's URL: the server's reference, or None for what the server will not have."""
        references: dict[str, str | None] = {each["fullUrl"]: None for each in bundle["entry"]}
        for url, each in resources.items():
            if server_id := ledger.of(each).server_id:
                references[url] = f"{each['resourceType']}/{server_id}"
        references |= {each.full_url: each.full_url for each in batch if "id" not in each.resource}
        return replace(write, resource=_resolved(write.resource, references))

    size, send = (_TRANSACTION_ENTRIES, _send_together) if destination.transactions else (1, _send_alone)
    for first in range(0, len(writes), size):
        batch = writes[first : first + size]
        for write, answer in zip(batch, send(client, [resolved(each, batch) for each in batch]), strict=True):
            resource, known = resources[write.full_url], ledger.of(write.resource)
            # A conditional create that matches answers 200, and writes nothing.
            if again := _plan(
                write.full_url, resource, _held(client, write, answer, known, patient), known, patient
            ):
                (answer,) = _send_alone(client, [resolved(again)])
                if _plan(
                    write.full_url, resource, _held(client, again, answer, known, patient), known, patient
                ):
                    raise _not_held(resource)


def _is_settled(resource: Json, known: EhrResource, patient: str | None) -> bool:
    """The EHR is known to hold this revision, or a later one."""
    is_current = known.server_id and known.revision is not None and known.revision >= _revision(resource)[1]
    return bool(is_current) and (not (patient and "subject" in resource) or known.subject == patient)


def _look_up(client: FhirClient, resource: Json, known: EhrResource, patient: str | None) -> Json | None:
    """By its id where the node has one, since a search may lag."""
    kind = resource["resourceType"]
    if known.server_id:
        if (found := client.read(f"{kind}/{known.server_id}")) and _is_same(found, resource):
            return _note(client, resource, found, known, patient)
        # It was deleted, or the server was restored and has given its id to another.
        known.server_id = known.version = known.revision = None
    if kind != DOCUMENT:
        matches = client.find(kind, resource["identifier"][0])
    else:
        subject = patient or known.subject
        matches = find_documents(client, resource, subject) if subject else []
        wait_seconds = min((known.offered_at or 0) + SEARCH_LAG_SECONDS - time.time(), SEARCH_LAG_SECONDS)
        if not matches and wait_seconds > 0:
            reason = "The server may have stored the document without saying so: it will be asked again."
            raise DeliveryError(reason, passing=True, wait_seconds=wait_seconds)
        known.offered_at = None
    if len(matches) > 1 and any(_revision(resource)):
        raise DeliveryError(f"The EHR has several copies of this {kind}: remove all but one.", passing=False)
    # A search may give an older version than the server has.
    found = client.read(f"{kind}/{matches[0]['id']}") if matches else None
    return found and _note(client, resource, found, known, patient)


def _held(client: FhirClient, write: _Write, answer: Json, known: EhrResource, patient: str | None) -> Json:
    """What the EHR holds after a write, whatever its status said."""
    kind, server_id = write.resource["resourceType"], answer.get("id") or write.resource.get("id")
    if not server_id:
        raise DeliveryError("The server did not say where it stored a resource.", passing=True)
    held = answer if answer.get("resourceType") == kind else client.read(f"{kind}/{server_id}")
    if not held or not _is_same(held, write.resource):
        raise _not_held(write.resource)
    return _note(client, write.resource, held, known, patient)


def _not_held(resource: Json) -> DeliveryError:
    reason = f"The server accepted this {resource['resourceType']}, and does not hold it yet."
    return DeliveryError(reason, passing=True)


def _note(client: FhirClient, resource: Json, held: Json, known: EhrResource, patient: str | None) -> Json:
    if patient and "subject" in resource and not is_same_patient(client, _subject(held), patient):
        reason = f"The EHR has this {resource['resourceType']} under another patient: check whose it is."
        raise DeliveryError(reason, passing=False)
    if _revision(held) == _revision(resource) and _value(held) != _value(resource):
        reason = "The EHR has another value under this revision, perhaps from another node: correct it there."
        raise DeliveryError(reason, passing=False)
    known.server_id, known.revision, known.subject = held["id"], _revision(held)[1], _subject(held)
    known.version, known.offered_at = held.get("meta", {}).get("versionId"), None
    return held


def _plan(
    url: str, resource: Json, held: Json | None, known: EhrResource, patient: str | None
) -> _Write | None:
    kind, is_withdrawn = resource["resourceType"], resource.get("status") == "entered-in-error"
    if "subject" in resource:
        resource = resource | {"subject": {"reference": patient or known.subject}}
    if held is None:
        # What is withdrawn is created only in case it is there unseen: the create then finds it.
        if not (known.offered_at if is_withdrawn else patient):
            return None
        if kind == DOCUMENT:
            first = {"docStatus": "final"} if resource["docStatus"] == "amended" else {}
            return _Write(url, resource | first, {"method": "POST", "url": kind})
        condition = identifier_query(resource["identifier"][0])
        return _Write(url, resource, {"method": "POST", "url": kind, "ifNoneExist": condition})
    if _revision(held)[1] >= _revision(resource)[1]:
        return None
    update = {"method": "PUT", "url": f"{kind}/{held['id']}"}
    if known.version:
        update["ifMatch"] = f'W/"{known.version}"'
    return _Write(url, resource | {"id": held["id"]}, update)


def _is_same(held: Json, resource: Json) -> bool:
    if resource["resourceType"] == DOCUMENT:
        return document_revision(held)[0] == document_revision(resource)[0]
    return has_identifier(held, resource["identifier"][0])


def _revision(resource: Json) -> tuple[str, int]:
    """The result, and its revision's number. A Device or an ImagingStudy has neither, and never changes."""
    if resource["resourceType"] == DOCUMENT:
        return document_revision(resource)
    for identifier in resource["identifier"]:
        if identifier.get("system") == REVISION_SYSTEM:
            result, _, number = identifier["value"].rpartition("/")
            return result, int(number)
    return "", 0


def _subject(resource: Json) -> str | None:
    reference = resource.get("subject", {}).get("reference")
    return reference and f"Patient/{id_in(reference)}"


def _value(resource: Json) -> object:
    return resource.get("valueQuantity", {}).get("value")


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


def _send_alone(client: FhirClient, batch: Sequence[_Write]) -> list[Json]:
    """Each answer is the resource, or has only its id."""
    (write,) = batch
    headers = {header: write.request[key] for key, header in _REQUEST_HEADERS.items() if key in write.request}
    return [client.request(write.request["method"], write.request["url"], write.resource, headers)]


def _send_together(client: FhirClient, batch: Sequence[_Write]) -> list[Json]:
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
    return [each.get("resource") or {"id": id_in(each["response"].get("location", ""))} for each in answers]
