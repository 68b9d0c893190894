"""What a monitor asks of the web port."""

import hmac
from typing import Annotated

from fastapi import APIRouter, Header, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from node.store.store import Store
from node.store.tables import Input
from node.web.metrics import NodeCollector

_NO_DATABASE = "The database does not answer.\n"


def router(store: Store) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    secret = store.config.web.metrics_token
    token = secret.read() if secret else ""

    @router.get("/healthz")
    def health() -> PlainTextResponse:
        if not store.files.has_room():
            return PlainTextResponse("The data folder's disk is nearly full.\n", 503)
        try:
            with store.database.reading() as session:
                session.execute(select(Input.id).limit(1))
        except SQLAlchemyError:
            return PlainTextResponse(_NO_DATABASE, 503)
        return PlainTextResponse("ok\n")

    @router.get("/metrics")
    def metrics(authorization: Annotated[str, Header()] = "") -> Response:
        scheme, _, given = authorization.partition(" ")
        if not (token and scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())):
            return PlainTextResponse("Send web.metrics_token.\n", 401, {"WWW-Authenticate": "Bearer"})
        try:
            return Response(generate_latest(NodeCollector(store)), media_type=CONTENT_TYPE_LATEST)
        except SQLAlchemyError:
            return PlainTextResponse(_NO_DATABASE, 503)

    return router
