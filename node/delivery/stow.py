"""Send files to a PACS by DICOMweb STOW-RS (PS3.18 10.5), and check every answer."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from pydicom.uid import ExplicitVRLittleEndian

from dicom_io.errors import InputError
from dicom_io.messages import dicomweb
from dicom_io.messages.commitment import read_outcomes
from dicom_io.reading.files import read_meta
from node.config.site_file import DicomWebDestination
from node.delivery.dicom import Transcode, class_and_syntax, status_failure, transcoded
from node.network.http import PASSING_STATUSES, BearerToken, asked_wait_seconds, new_client, why_unsent
from node.store.outbox import Failure

_CHUNK_BYTES = 2**20
_SYNTAX_NOT_SUPPORTED = 0xC122  # PS3.18 table I.2-2
_ALREADY_STORED = 45070  # Azure's conformance statement
_UNCONNECTED = (httpx.ConnectError, httpx.ConnectTimeout)
# To a request without instances, servers give any of these.
_STATUSES_OF_A_STORE = {200, 202, 204, 400, 409, 415}


class WebSender:
    def __init__(self, http: httpx.Client, url: str, transcode: Transcode) -> None:
        self._http, self._url, self._transcode = http, url, transcode

    def problem(self) -> None:
        """Only a request would tell."""

    def send(self, path: Path) -> Failure | None:
        """Byte for byte where the peer takes the file's syntax, and uncompressed where it does not."""
        try:
            failure, is_syntax_refused = self._store(path)
            if is_syntax_refused and class_and_syntax(path)[1] != ExplicitVRLittleEndian:
                with transcoded(path, ExplicitVRLittleEndian, self._transcode) as plain:
                    failure, _ = self._store(plain)
        except InputError as error:
            return Failure(str(error), passing=False)
        return failure

    def _store(self, path: Path) -> tuple[Failure | None, bool]:
        """With whether the transfer syntax was refused."""
        sop_uid = read_meta(path).MediaStorageSOPInstanceUID
        try:
            response = _post(self._http, self._url, path)
        except (httpx.HTTPError, InputError) as error:
            was_sent = isinstance(error, httpx.HTTPError) and not isinstance(error, _UNCONNECTED)
            return Failure(why_unsent(error), True, may_be_its_own=was_sent, may_have_arrived=was_sent), False
        status, outcomes = response.status_code, {}
        with suppress(InputError):
            outcomes = read_outcomes(dicomweb.decode(response.content))
        # It counts as archived, so the word of a proxy's login page is not enough.
        if (status in (200, 202) and outcomes.get(sop_uid) == 0) or outcomes.get(sop_uid) == _ALREADY_STORED:
            return None, False
        if status in (200, 202, 400, 409) and (reason := max(outcomes.values(), default=0)):
            return status_failure(reason, _said(response)), reason == _SYNTAX_NOT_SUPPORTED
        if response.is_success:
            return Failure(
                f"The server answered {status}, and did not list the instance.", False, may_have_arrived=True
            ), False
        is_passing = status in PASSING_STATUSES - {409, 412}  # here, a conflict is with the instance
        wait_seconds = asked_wait_seconds(response.headers)
        said = f"The server answered {status}. {_said(response)}".strip()
        is_lost = status in (500, 502, 504)  # it, or a proxy before it, failed on the way
        return Failure(said, is_passing, wait_seconds, status == 500, may_have_arrived=is_lost), status == 415


@contextmanager
def open_web_sender(pacs: DicomWebDestination, transcode: Transcode) -> Iterator[WebSender]:
    with _client(pacs) as http:
        yield WebSender(http, str(pacs.url), transcode)


def probe_web(pacs: DicomWebDestination) -> str | None:
    """What is wrong, as a request without instances shows."""
    try:
        with _client(pacs) as http:
            status = _post(http, str(pacs.url), None).status_code
    except (httpx.HTTPError, InputError) as error:
        return why_unsent(error)
    return None if status in _STATUSES_OF_A_STORE else f"The server answered {status}."


def _said(response: httpx.Response) -> str:
    """PS3.18 8.4.2 puts a server's own words in a Warning header, and many put them in a plain body."""
    is_plain = response.headers.get("Content-Type", "").startswith("text/plain")
    return " ".join(response.headers.get("Warning", response.text if is_plain else "").split())[:300]


def _client(pacs: DicomWebDestination) -> httpx.Client:
    return new_client({"Accept": dicomweb.JSON}, BearerToken(pacs.token) if pacs.token else None, pacs.tls)


def _post(http: httpx.Client, url: str, path: Path | None) -> httpx.Response:
    boundary = uuid.uuid4().hex
    head = f"--{boundary}\r\nContent-Type: {dicomweb.INSTANCE}\r\n\r\n".encode() if path else b""
    tail = f"\r\n--{boundary}--\r\n".encode()

    def body() -> Iterator[bytes]:
        yield head
        if path:
            with path.open("rb") as file:
                yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
        yield tail

    headers = {
        "Content-Type": f'multipart/related; type="{dicomweb.INSTANCE}"; boundary={boundary}',
        "Content-Length": str(len(head) + (path.stat().st_size if path else 0) + len(tail)),
    }
    return http.post(f"{url.rstrip('/')}/studies", content=body(), headers=headers)
