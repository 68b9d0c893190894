"""`gumline check`: try what a site file names, without sending any patient's data."""

import os
import uuid
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import get_args

from node.delivery.dicom import probe
from node.fhir.auth import credentials
from node.fhir.client import DeliveryError, FhirClient
from node.settings import DicomDestination, FhirDestination, OptionalResource, Site


@dataclass(frozen=True)
class Check:
    subject: str
    problem: str | None  # with how to mend it


def check_site(site: Site) -> Iterator[Check]:
    yield Check(
        "Sources", None if site.sources else "None is listed: add a [[sources]] entry for each sender."
    )
    folder = next(each for each in (site.data_dir, *site.data_dir.parents) if each.exists())
    is_writable = folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
    yield Check(
        "Data folder",
        None if is_writable else f"{folder} is no folder that this user may write: change data_dir.",
    )
    for destination in site.destinations:
        problem = (
            _pacs_problem(site, destination) if destination.kind == "dicom" else _ehr_problem(destination)
        )
        yield Check(f"Destination {destination.name}", problem)


def _pacs_problem(site: Site, pacs: DicomDestination) -> str | None:
    if not (failure := probe(site.dicom.ae_title, pacs)):
        return None
    if not failure.passing:
        return f"{failure.reason} Enable that in the PACS."
    address, own_title = f"{pacs.host}:{pacs.port}", site.dicom.ae_title
    return f"{failure.reason} Check that {pacs.ae_title} listens on {address}, and accepts {own_title}."


def _ehr_problem(ehr: FhirDestination) -> str | None:
    """It makes each search that a delivery makes, for an identifier that nothing has."""
    nobody = {"system": ehr.patient_id_system or next(iter(ehr.issuers.values())), "value": str(uuid.uuid4())}
    with closing(FhirClient(str(ehr.url), credentials(ehr))) as client:
        for resource_type in ("Patient", *sorted(set(get_args(OptionalResource)) - ehr.omit)):
            try:
                client.find(resource_type, nobody)
            except DeliveryError as error:
                if resource_type == "Patient":
                    return f"{error} Check the url and the credentials."
                return f"{error} Let the node search and write {resource_type}, or add it to omit."
    return None
