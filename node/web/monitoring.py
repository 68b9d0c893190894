"""What a monitor asks of the web port."""

import hmac
from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from node.config.site_file import Config
from node.store.store import Store
from node.web.health import NO_DATABASE, Health
from node.web.metrics import NodeCollector


def router(store: Store, health: Health) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    tokens: list[str] = []

    def prepare(config: Config) -> Callable[[], None]:
        return partial(tokens.append, secret.read() if (secret := config.web.metrics_token) else "")

    prepare(store.config)()
    store.reloaders.append(prepare)

    @router.get("/healthz")
    async def healthz() -> PlainTextResponse:
        problem = await health.problem()
        return PlainTextResponse(f"{problem or 'ok'}\n", 503 if problem else 200)

    @router.get("/metrics")
    def metrics(authorization: Annotated[str, Header()] = "") -> Response:
        (scheme, _, given), token = authorization.partition(" "), tokens[-1]
        if not (token and scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())):
            return PlainTextResponse("Send web.metrics_token.\n", 401, {"WWW-Authenticate": "Bearer"})
        try:
            return Response(generate_latest(NodeCollector(store)), media_type=CONTENT_TYPE_LATEST)
        except SQLAlchemyError:
            return PlainTextResponse(f"{NO_DATABASE}\n", 503)

    return router
