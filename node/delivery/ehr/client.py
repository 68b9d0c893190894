"""HTTP to a FHIR server. Every answer is a resource, or a failure that says whether to try again."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from urllib.parse import quote, urlencode

import httpx

from dicom_io.errors import InputError
from node.config.site_file import PeerTls
from node.network.http import PASSING_STATUSES, asked_wait_seconds, new_client, why_unsent
from node.results.fhir.terminology import Json
from node.store.outbox import Failure

_FHIR_JSON = "application/fhir+json"
_MOST_PAGES = 200
_MOST_MATCHES = 10
_GONE = (404, 410)


class DeliveryError(Exception):
    def __init__(
        self, reason: str, *, passing: bool, wait_seconds: float = 0.0, status: int | None = None
    ) -> None:
        super().__init__(reason)
        self.failure = Failure(reason, passing, wait_seconds, status=status)


class FhirClient:
    def __init__(self, url: str, auth: httpx.Auth | None, tls: PeerTls | None = None) -> None:
        headers = {"Accept": _FHIR_JSON, "Content-Type": _FHIR_JSON, "Cache-Control": "no-cache"}
        headers["Prefer"] = "return=representation"  # or each write has to be read back
        self._url, self._http = url.rstrip("/"), new_client(headers, auth, tls)

    def close(self) -> None:
        self._http.close()

    def read(self, reference: str) -> Json | None:
        """Unlike a search, this does not lag behind a write."""
        try:
            found = self.request("GET", reference)
        except DeliveryError as error:
            if error.failure.status in _GONE:
                return None
            raise
        if found.get("resourceType") != reference.partition("/")[0]:
            raise DeliveryError("The server's answer to a read is no resource: check its url.", passing=True)
        return found

    def search(self, resource_type: str, query: str) -> Iterator[Json]:
        """A page may be empty and still have a next one."""
        path: str | httpx.URL = f"{resource_type}?{query}"
        for _ in range(_MOST_PAGES):
            page = self.request("GET", path)
            if page.get("resourceType") != "Bundle":
                raise DeliveryError(
                    "The server's answer to a search is no Bundle: check its url.", passing=True
                )
            resources = (entry.get("resource", {}) for entry in page.get("entry", []))
            yield from (each for each in resources if each.get("resourceType") == resource_type)
            if not (
                link := next((each for each in page.get("link", []) if each.get("relation") == "next"), None)
            ):
                return
            # Always on this host, whichever the link names: the token goes with it.
            base = httpx.URL(f"{self._url}/")
            path = base.copy_with(raw_path=base.join(link["url"]).raw_path)
        raise DeliveryError(f"The server's search for a {resource_type} has no last page.", passing=False)

    def find(self, resource_type: str, identifier: Json) -> list[Json]:
        """Those that have the identifier."""
        resources = list(islice(self.search(resource_type, identifier_query(identifier)), _MOST_MATCHES))
        # A server may ignore a parameter that it does not know, and return everything (FHIR R4 3.1.1.3).
        if not all(has_identifier(each, identifier) for each in resources):
            raise DeliveryError(
                f"The server does not search {resource_type} by identifier exactly.", passing=False
            )
        return resources

    def request(
        self,
        method: str,
        path: str | httpx.URL,
        body: Json | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        """The answer's resource; or, where a create returns none, just its id."""
        try:
            response = self._http.request(
                method,
                path if isinstance(path, httpx.URL) else f"{self._url}/{path}".rstrip("/"),
                json=body,
                headers=headers,
            )
        except (httpx.HTTPError, InputError) as error:
            raise DeliveryError(why_unsent(error), passing=True) from error
        answer: Json = {}
        with suppress(ValueError, TypeError):
            answer = dict(response.json())
        check_status(response.status_code, answer, asked_wait_seconds(response.headers))
        if answer.get("resourceType", "OperationOutcome") == "OperationOutcome":
            return {"id": id_in(response.headers.get("Location", ""))}
        return answer


def identifier_query(identifier: Json) -> str:
    """A backslash keeps these four characters from being search syntax (FHIR R4 3.1.1.4.19)."""
    system, value = (re.sub(r"[\\$,|]", r"\\\g<0>", identifier[key]) for key in ("system", "value"))
    return urlencode({"identifier": f"{system}|{value}"}, quote_via=quote)


def id_in(location: str) -> str:
    return location.split("/_history")[0].rpartition("/")[2]


def check_status(status: int, outcome: Json, wait_seconds: float = 0.0) -> None:
    if not 200 <= status < 300:
        issues = outcome.get("issue", [])
        said = (issue.get("details", {}).get("text") or issue.get("diagnostics") for issue in issues)
        reason = f"The server answered {status}. {' '.join(filter(None, said))[:500]}".strip()
        raise DeliveryError(
            reason, passing=status in PASSING_STATUSES, wait_seconds=wait_seconds, status=status
        )


def has_identifier(resource: Json, identifier: Json) -> bool:
    return any(identifier.items() <= own.items() for own in resource.get("identifier", []))
