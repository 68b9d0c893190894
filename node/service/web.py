"""The web port."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from node.service.storage import Storage


def web_app(storage: Storage) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/healthz")
    def health() -> PlainTextResponse:
        if not storage.has_room():
            return PlainTextResponse("The data folder's disk is nearly full.\n", 503)
        return PlainTextResponse("ok\n")

    return app


@contextmanager
def serving(app: FastAPI, host: str, port: int) -> Iterator[int]:
    """Serve from a thread, and give the port. The socket is listening when the block starts."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
        )
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()
