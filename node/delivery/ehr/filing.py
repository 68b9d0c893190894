"""Bring an EHR one delivery, and remember where each resource went."""

import json

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.header import Header
from node.config.site_file import FhirDestination
from node.delivery.ehr.client import DeliveryError, FhirClient
from node.delivery.ehr.documents import as_documents
from node.delivery.ehr.patients import find_patient
from node.delivery.ehr.writing import Ledger, key_of, write_bundle
from node.results.fhir.terminology import Json
from node.results.file_names import BUNDLE
from node.store.outbox import Failure, settle
from node.store.patients import ids_of
from node.store.revisions import headers_of
from node.store.store import Store
from node.store.tables import Delivery, EhrResource


def file_revision(store: Store, ehr: FhirDestination, client: FhirClient, delivery_id: int) -> Failure | None:
    with store.database.reading() as session:
        revision = (delivery := session.get_one(Delivery, delivery_id)).revision
        assert revision
        bundle = json.loads((store.files.root / revision.folder / BUNDLE).read_bytes())
        bundle = as_documents(bundle) if ehr.documents_only else bundle
        standing, withdrawn = headers_of(session, revision)
        ids = ids_of(session, (standing or withdrawn)[0].patient) if standing or withdrawn else []
        entries = _entries(session, str(ehr.url), bundle)

    if delivery.is_resend:
        _read_again(entries)

    def save() -> None:
        with store.database.writing() as session:
            _save(session, entries)

    failure = None
    try:
        if any(each["resource"]["resourceType"] in ehr.resource_types for each in bundle["entry"]):
            patient = find_patient(client, ehr, standing, ids) if standing else None
            if ehr.documents_only and withdrawn and not standing:
                _recall_subject(client, ehr, withdrawn, entries)
            write_bundle(client, ehr, bundle, patient, Ledger(entries, save))
    except DeliveryError as error:
        failure = error.failure
        if not failure.passing:  # what it refers to may have been deleted there, so a retry reads it all
            _read_again(entries)
    with store.database.writing() as session:
        _save(session, entries)
        settle(session, delivery_id, failure)
    return failure


def _entries(session: Session, server: str, bundle: Json) -> dict[str, EhrResource]:
    keys = [key_of(each["resource"]) for each in bundle["entry"]]
    stored = session.scalars(
        select(EhrResource).where(EhrResource.key.in_(keys), EhrResource.server == server)
    )
    return {key: EhrResource(server=server, key=key) for key in keys} | {each.key: each for each in stored}


def _read_again(entries: dict[str, EhrResource]) -> None:
    for each in entries.values():
        each.revision = None


def _save(session: Session, entries: dict[str, EhrResource]) -> None:
    session.add_all(each for each in entries.values() if each.id or each.server_id or each.offered_at)


def _recall_subject(
    client: FhirClient, ehr: FhirDestination, headers: list[Header], entries: dict[str, EhrResource]
) -> None:
    """Restored records may not know of a document, and only its patient leads to it."""
    for each in entries.values():
        try:
            each.subject = each.subject or find_patient(client, ehr, headers[:1])
        except DeliveryError as error:
            if error.failure.passing:  # or else nothing can have been filed
                raise
