"""Whatever goes wrong gets one sentence: as JSON for the API, and as a page for a person."""

import logging

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from dicom_io.errors import InputError
from node.access.logins import LoginError
from node.base.child_process import StoppingError
from node.store.errors import NotFoundError, StaleError
from node.web.rendering import render

_STATUSES = {InputError: 422, NotFoundError: 404, StaleError: 409, LoginError: 403}
_MACHINE_FAULTS = (OSError, MemoryError, SQLAlchemyError, StoppingError)

_log = logging.getLogger(__name__)


def handle_errors(app: FastAPI) -> None:
    for error_type in (*_STATUSES, *_MACHINE_FAULTS, HTTPException, RequestValidationError):
        app.add_exception_handler(error_type, _answer)


def _answer(request: Request, error: Exception) -> Response:
    status, sentence = _explain(error)
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": sentence}, status)
    return render(request, "error", status, status=status, sentence=sentence)


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, "There is no such page." if error.status_code == 404 else error.detail
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = str(first["loc"][-1]).replace("_", " ").capitalize()
        return 422, f"{field}: {first['msg'].removeprefix('Value error, ')}."
    if status := _STATUSES.get(type(error)):
        return status, str(error)
    _log.error("A request failed (%s)", type(error).__name__)  # the text may quote patient data
    return 503, "The node could not do this just now: try again, and tell its administrator if it lasts."
