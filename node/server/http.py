"""An HTTP server in a thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from node.config.site_file import Certificate
from node.network.tls import server_context


@contextmanager
def serving(app: FastAPI, host: str, port: int, tls: Certificate | None = None) -> Iterator[int]:
    """Serve from a thread, and give the port. The socket is listening when the block starts."""
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    config.load()
    config.ssl = server_context(tls) if tls else None  # here, so that a bad key stops the start
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()
