"""What a monitor asks of the web port."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from node.service.parts import Parts


def router(parts: Parts) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/healthz")
    def health() -> PlainTextResponse:
        if not parts.storage.has_room():
            return PlainTextResponse("The data folder's disk is nearly full.\n", 503)
        return PlainTextResponse("ok\n")

    return router
