"""What the FHIR and DICOMweb clients share."""

import re
import ssl
import time
from collections.abc import Generator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from dicom_io.errors import InputError
from node.config.site_file import PeerTls, SecretLocation
from node.network.tls import client_context, explain

Flow = Generator[httpx.Request, httpx.Response, None]

# A conflict or a failed precondition passes too: the next attempt reads the resource afresh.
PASSING_STATUSES = {401, 408, 409, 412, 429, *range(500, 600)}

_LONGEST_ASKED_WAIT_SECONDS = 3600.0


class BearerToken(httpx.Auth):
    """Read for each request, so that it can be replaced while the node runs."""

    def __init__(self, token: SecretLocation) -> None:
        self._token = token

    def auth_flow(self, request: httpx.Request) -> Flow:
        request.headers["Authorization"] = f"Bearer {self._token.read()}"
        yield request


def new_client(headers: Mapping[str, str], auth: httpx.Auth | None, tls: PeerTls | None) -> httpx.Client:
    """A redirect is not followed: it could take patient data, and the token, to another host."""
    no_proxy = dict.fromkeys(("all://127.0.0.1", "all://localhost"))
    timeout = httpx.Timeout(60, connect=10)
    return httpx.Client(
        headers=headers, auth=auth, verify=client_context(tls), timeout=timeout, mounts=no_proxy
    )


def why_unsent(error: httpx.HTTPError | InputError) -> str:
    if isinstance(error, InputError):  # the token
        return str(error)
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLError):
            return explain(cause)
        cause = cause.__cause__ or cause.__context__
    return f"The server cannot be reached ({type(error).__name__})."


def asked_wait_seconds(headers: httpx.Headers) -> float:
    """Retry-After is seconds or a date (RFC 9110 10.2.3). Medplum gives the time in RateLimit instead."""
    asked, seconds = headers.get("Retry-After", ""), 0.0
    if asked.isdecimal():
        seconds = float(asked)
    elif reset := re.search(r"\bt=(\d+)", headers.get("RateLimit", "")):
        seconds = float(reset[1])
    with suppress(ValueError):
        seconds = parsedate_to_datetime(asked).timestamp() - time.time()
    return min(seconds, _LONGEST_ASKED_WAIT_SECONDS)
