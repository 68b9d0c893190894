"""The one page that a stranger can open."""

import re
import secrets
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from node.access.logins import LoginError, log_in
from node.store.store import Store
from node.store.tables import User
from node.web.context import TheChild, TheStore, address_of
from node.web.gate import LOGIN_COOKIE, are_equal
from node.web.rendering import render

_FORM_COOKIE = "gumline-form"  # another site cannot read it, and so cannot log a browser in as someone else

router = APIRouter()

Field = Annotated[str, Form()]
Onward = Annotated[str, Query(alias="next")]


@router.get("/login")
def login_form(request: Request, store: TheStore) -> Response:
    return _form(request, store)


@router.post("/login")
def submit(
    request: Request,
    store: TheStore,
    child: TheChild,
    name: Field = "",
    password: Field = "",
    token: Field = "",
    onward: Onward = "/",
) -> Response:
    if not token or not are_equal(token, request.cookies.get(_FORM_COOKIE, "")):
        return _form(request, store, "The form had expired: try again.", name, 403)
    try:
        secret = log_in(store.database, name, password, address_of(request))
    except LoginError as error:
        return _form(request, store, str(error), name, 429 if error.throttled else 403)
    child.wake()  # so that it is warm by their first edit
    is_local = re.fullmatch(r"(/[a-z0-9-]+)+", onward)
    return _with_cookie(request, RedirectResponse(onward if is_local else "/", 303), LOGIN_COOKIE, secret)


def _form(
    request: Request, store: Store, problem: str = "", name: str = "", status_code: int = 200
) -> Response:
    token = request.cookies.get(_FORM_COOKIE) or secrets.token_urlsafe()
    with store.database.reading() as session:
        has_users = session.scalar(select(User.id).limit(1)) is not None
    page = render(
        request,
        "login",
        status_code,
        visitor=None,
        token=token,
        problem=problem,
        name=name,
        has_users=has_users,
    )
    return _with_cookie(request, page, _FORM_COOKIE, token)


def _with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    """Lax, so that a link from the EHR opens a result without another login."""
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=request.url.scheme == "https")
    return response
