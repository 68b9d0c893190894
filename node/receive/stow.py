"""DICOMweb STOW-RS from listed senders (PS3.18 10.5)."""

import asyncio
import hmac
import logging
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydicom import Dataset
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from dicom_io.elements import assign
from dicom_io.errors import InputError
from dicom_io.messages import dicomweb
from dicom_io.messages.commitment import list_outcomes
from node.config.site_file import Config, Source
from node.network import associations
from node.receive.stow_body import CANNOT_UNDERSTAND, TooLargeError, Upload
from node.receive.transfers import OUT_OF_RESOURCES, Transfer, Transfers
from node.store.store import Store

_RETRY_SECONDS = "30"

_log = logging.getLogger(__name__)


def router(store: Store, transfers: Transfers) -> APIRouter:
    router = APIRouter(prefix="/dicom-web", include_in_schema=False)

    @router.post("/studies")
    @router.post("/studies/{study_uid}")
    async def store_instances(request: Request) -> Response:
        address = request.client.host if request.client else ""
        if not (source := _source(store.config, request.headers.get("Authorization", ""), address)):
            _log.warning("Refused an upload from %s: no source has this token and address.", address)
            return _refusal(401, "Send the token of a listed source.", {"WWW-Authenticate": "Bearer"})
        media_type, options = parse_options_header(request.headers.get("Content-Type", ""))
        part_type = options.get(b"type", dicomweb.INSTANCE.encode())
        if (media_type.lower(), part_type.lower()) != (b"multipart/related", dicomweb.INSTANCE.encode()):
            return _refusal(415, f'Send multipart/related; type="{dicomweb.INSTANCE}".')
        if reason := transfers.congestion(needs_room=True):
            return _refusal(503, f"Try again later: {reason}", {"Retry-After": _RETRY_SECONDS})
        transfer = Transfer(source.ae_title)
        try:
            upload = Upload(store, transfer, options[b"boundary"], request.path_params.get("study_uid"))
        except (KeyError, FormParserError):
            return _refusal(400, "The Content-Type has no valid boundary.")

        transfers[upload] = transfer
        try:
            early_status = await _receive(request, upload, source)
        finally:
            del transfers[upload]
            with suppress(OSError):  # closing writes too
                upload.discard_partial()
        return _response(upload, early_status, request.headers.get("Accept", ""))

    return router


def _source(config: Config, authorization: str, address: str) -> Source | None:
    scheme, _, shown = authorization.partition(" ")
    for source in config.sources:
        if scheme.lower() == "bearer" and source.token and source.may_call_from(address):
            try:
                if hmac.compare_digest(source.token.read().encode(), shown.strip().encode()):
                    return source
            except InputError as error:
                _log.error("The token of %s cannot be used. %s", source.ae_title, error)
    return None


async def _receive(request: Request, upload: Upload, source: Source) -> int | None:
    """If it ends early, the status that says why."""
    chunks = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(chunks), associations.SILENCE_SECONDS):
            await run_in_threadpool(upload.write, chunk)
        if upload.is_complete:
            return None
        status, reason = 400, "it has no closing boundary."
    except TooLargeError as error:
        status, reason = 413, str(error)
    except (TimeoutError, ClientDisconnect):
        status, reason = 408, "it broke off."
    except FormParserError:
        status, reason = 400, "it is not valid multipart."
    except OSError as error:
        status, reason = 503, f"its instance cannot be stored ({error.strerror})."
    _log.warning("Ended an upload from %s: %s", source.ae_title, reason)
    upload.other_failures.append(OUT_OF_RESOURCES if status in (413, 503) else CANNOT_UNDERSTAND)
    return status


def _response(upload: Upload, early_status: int | None, accept: str) -> Response:
    """PS3.18 table 10.5.3-1 and annex I. The node serves no retrieval, so each Retrieve URL is empty."""
    reasons = [reason for _, reason in upload.outcomes] + upload.other_failures
    if 0 in reasons:
        status = 202 if any(reasons) else 200
    elif set(reasons) == {OUT_OF_RESOURCES}:
        status = early_status or 503
    else:
        status = early_status or (409 if upload.outcomes else 400)
    body = list_outcomes(upload.outcomes)
    for each in (body, *body.get("ReferencedSOPSequence", ())):
        each.RetrieveURL = ""
    if upload.other_failures:
        body.OtherFailuresSequence = [assign(Dataset(), FailureReason=each) for each in upload.other_failures]
    media_type = dicomweb.XML if "xml" in accept and "json" not in accept else dicomweb.JSON
    headers = {"Connection": "close"} if early_status else {}
    return Response(dicomweb.encode(body, media_type), status, headers, media_type)


def _refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    """The connection closes, so the body is never read."""
    return PlainTextResponse(f"{reason}\n", status, {"Connection": "close"} | (headers or {}))
