"""The web application."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import FastAPI

from node.service import monitoring, stow
from node.service.parts import Parts


@contextmanager
def web_app(parts: Parts) -> Iterator[FastAPI]:
    app = FastAPI(openapi_url=None)
    app.include_router(monitoring.router(parts))
    app.include_router(stow.router(parts))
    yield app
