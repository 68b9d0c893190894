"""A visit's PDF as a DocumentReference, for an EHR that takes nothing else and searches only by patient.

Such a server may drop identifiers, as Oracle Health does, so the title says which report and revision it is.
"""

import re
from datetime import datetime
from urllib.parse import quote, urlencode

from node.delivery.ehr.client import FhirClient
from node.results.fhir.terminology import Json

DOCUMENT = "DocumentReference"

_TITLE = re.compile(r"Gumline visit report \(revision (\d+), \w+\) \[(\w+)]")
_DOCUMENT_STATUSES = {"corrected": "amended"}


def as_documents(bundle: Json) -> Json:
    """A scan's Bundle has none."""
    reports = (each for each in bundle["entry"] if each["resource"]["resourceType"] == "DiagnosticReport")
    return {"entry": [each | {"resource": _document(each["resource"])} for each in reports]}


def document_revision(document: Json) -> tuple[str, int]:
    """The report's tag, and its revision's number. Another program's document has neither."""
    titles = (each.get("attachment", {}).get("title", "") for each in document.get("content", []))
    named = next(filter(None, map(_TITLE.match, (*titles, document.get("description", "")))), None)
    return (named[2], int(named[1])) if named else ("", 0)


def find_documents(client: FhirClient, document: Json, patient: str) -> list[Json]:
    coding = document["type"]["coding"][0]
    query = {"patient": patient.removeprefix("Patient/"), "type": f"{coding['system']}|{coding['code']}"}
    found = client.search(DOCUMENT, urlencode(query, quote_via=quote))
    return [each for each in found if document_revision(each)[0] == document_revision(document)[0]]


def _document(report: Json) -> Json:
    (pdf,), status = report["presentedForm"], report["status"]
    title = f"{pdf['title']} [{report['identifier'][0]['value'][-12:]}]"
    # Oracle Health takes no date without a time.
    taken_at = (
        datetime.fromisoformat(report.get("effectiveDateTime") or report["issued"]).astimezone().isoformat()
    )
    return {
        "resourceType": DOCUMENT,
        "identifier": report["identifier"][:1],
        "status": "entered-in-error" if status == "entered-in-error" else "current",
        "docStatus": _DOCUMENT_STATUSES.get(status, status),
        "type": report["code"],
        "subject": report["subject"],
        "date": report["issued"],
        "description": title,
        "content": [{"attachment": pdf | {"title": title, "creation": report["issued"]}}],
        "context": {"period": {"start": taken_at, "end": taken_at}},
    }
