"""Every request passes here first, before any of its body is read. What is not listed needs a login."""

import hmac
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dicom_io.reading.files import MAX_DECODED_BYTES
from node.access.logins import Visitor, recognise
from node.access.users import digest
from node.store.store import Store
from node.store.tables import Role

LOGIN_COOKIE, CSRF_HEADER = "gumline-login", "X-CSRF-Token"
UPLOAD_PATH = "/api/uploads"

_BODY_BYTES = 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def csrf_token(request: Request) -> str:
    """Only this site's pages can learn it."""
    return digest(f"csrf {request.cookies.get(LOGIN_COOKIE, '')}")


def are_equal(given: str, expected: str) -> bool:
    return hmac.compare_digest(digest(given), digest(expected))


class Gate:
    def __init__(self, app: ASGIApp, store: Store) -> None:
        self._app, self._store = app, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":  # there are no WebSockets, and a mounted application gets no lifespan
            return
        request, path = Request(scope), scope["path"]
        is_static = path.startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if is_static else "no-store"  # patients' data stays off the disk
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        visitor = None if is_static else await run_in_threadpool(self._recognise, request)
        request.state.visitor = visitor
        may_upload = path == UPLOAD_PATH and visitor is not None and visitor.role is not Role.VIEWER
        limited = RequestBodyLimitMiddleware(
            self._app, _BODY_BYTES + (MAX_DECODED_BYTES if may_upload else 0)
        )
        refusal = None if is_static or path == "/login" else _refusal(request, visitor)
        await (refusal or limited)(scope, receive, send_with_headers)

    def _recognise(self, request: Request) -> Visitor | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        is_token = scheme.lower() == "bearer"
        if not (secret := token.strip() if is_token else request.cookies.get(LOGIN_COOKIE)):
            return None
        idle_seconds = 60 * self._store.config.web.idle_minutes
        return recognise(self._store.database, secret, is_token=is_token, idle_seconds=idle_seconds)


def _refusal(request: Request, visitor: Visitor | None) -> Response | None:
    path, is_read = request.scope["path"], request.method in ("GET", "HEAD")
    if visitor is None:
        if is_read and not path.startswith("/api/"):
            return RedirectResponse(f"/login?next={quote(path)}" if path != "/" else "/login", 303)
        return JSONResponse({"detail": "Log in, or send an API token."}, 401, {"WWW-Authenticate": "Bearer"})
    if is_read or visitor.has_token or are_equal(request.headers.get(CSRF_HEADER, ""), csrf_token(request)):
        return None
    return JSONResponse({"detail": "This page is out of date: load it again."}, 403)
