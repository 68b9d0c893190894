"""An HTTP server in a thread."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from fastapi import FastAPI

from node.config.site_file import Certificate, Config
from node.network.tls import server_context
from node.store.store import Store


@contextmanager
def serving(
    app: FastAPI, host: str, port: int, tls: Certificate | None = None, store: Store | None = None
) -> Iterator[int]:
    """Serve from a thread, and give the port. The socket is listening when the block starts.

    A reload of the `store`'s site file renews the certificate.
    """
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    config.load()
    config.ssl = server_context(tls) if tls else None  # here, so that a bad key stops the start
    if store and (first := config.ssl):
        store.reloaders.append(partial(_prepare_renewal, first))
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


def _prepare_renewal(first: ssl.SSLContext, config: Config) -> Callable[[], None]:
    """uvicorn keeps its first context, but each handshake can change to another, host name or not."""
    assert config.web.tls
    renewed = server_context(config.web.tls)
    return partial(
        setattr, first, "sni_callback", lambda connection, *_: setattr(connection, "context", renewed)
    )
