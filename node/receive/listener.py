"""The DICOM port. A connection gets an association only once it has sent a whole request for one."""

import logging
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pynetdicom import AE

from node.network.associations import Handlers
from node.network.guards import ABORT_PDU, MAX_PDU_BYTES
from node.network.pynetdicom_patches import LateHandler, PatchedServer

REQUEST_SECONDS = 10.0  # for the TLS handshake, and then again for the request
MAX_WAITING = 256  # connections that have not asked for an association; the oldest makes way

CurrentTls = Callable[[], ssl.SSLContext | None]  # a reload may replace the certificates

_PDU_HEADER = struct.Struct(">BxL")  # type and length: PS3.8 9.3.1
_ASSOCIATE_REQUEST = 0x01
_STOP_SECONDS = 10

_log = logging.getLogger(__name__)


@contextmanager
def listening(entity: AE, address: tuple[str, int], tls: CurrentTls, handlers: Handlers) -> Iterator[None]:
    server = _Server(entity, address, tls, handlers)
    thread = threading.Thread(target=server.serve_forever, args=(0.1,), name="dicom", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.stop()
        thread.join()


class _Server(PatchedServer):
    request_queue_size = MAX_WAITING  # the default, 5, makes a burst of callers wait for seconds

    def __init__(self, entity: AE, address: tuple[str, int], tls: CurrentTls, handlers: Handlers) -> None:
        # pynetdicom is not given `tls`: it would shake hands in the thread that accepts everyone.
        super().__init__(entity, address, list(handlers.items()))
        self._tls, self._lock, self._stopping = tls, threading.Lock(), False
        self._waiting: list[socket.socket] = []

    def process_request(self, request: socket.socket, address: Any) -> None:
        try:
            if tls := self._tls():
                request = tls.wrap_socket(request, server_side=True, do_handshake_on_connect=False)
        except OSError:  # it has closed already
            request.close()
            return
        with self._lock:
            self._waiting.append(request)
            if len(self._waiting) > MAX_WAITING or self._stopping:
                _hang_up(self._waiting.pop(0))
        super().process_request(request, address)

    def finish_request(self, request: socket.socket, address: Any) -> None:
        """In the connection's own thread."""
        first_pdu = _await_request(request, address[0])
        with self._lock:
            if is_wanted := request in self._waiting:
                self._waiting.remove(request)
        if not (first_pdu and is_wanted):
            request.close()
        elif not LateHandler(request, address, self).try_to_start(first_pdu):
            _log.warning("Refused %s: its request for an association is malformed.", address[0])
            with request, suppress(OSError):
                request.sendall(ABORT_PDU)

    def stop(self) -> None:
        """It hangs up, because an abort waits for a peer that has stalled."""
        self._stopping = True
        with self._lock:
            while self._waiting:
                _hang_up(self._waiting.pop())
        self.shutdown()  # it waits for the connections' threads
        associations, deadline = self.active_associations, time.monotonic() + _STOP_SECONDS
        for association in associations:
            if connection := association.dul.socket.socket:
                _hang_up(connection)
        for association in associations:  # an instance that is being recorded is finished
            association.join(max(0, deadline - time.monotonic()))


def _await_request(connection: socket.socket, address: str) -> bytearray | None:
    try:
        connection.settimeout(REQUEST_SECONDS)
        if isinstance(connection, ssl.SSLSocket):
            connection.do_handshake()
        deadline = time.monotonic() + REQUEST_SECONDS
        header = _read(connection, _PDU_HEADER.size, deadline)
        kind, length = _PDU_HEADER.unpack(header)
        if kind == _ASSOCIATE_REQUEST and length <= MAX_PDU_BYTES:
            return header + _read(connection, length, deadline)
        _log.warning("Refused %s: it sent no DICOM request, or one over the limit of 1 MiB.", address)
        connection.sendall(ABORT_PDU)
    except ssl.SSLEOFError:  # a health check
        pass
    except ssl.SSLError as error:
        _log.warning("Refused %s: TLS failed (%s).", address, getattr(error, "verify_message", error.reason))
    except OSError:
        pass
    return None


def _read(connection: socket.socket, count: int, deadline: float) -> bytearray:
    received = bytearray()
    while len(received) < count:
        connection.settimeout(max(0.001, deadline - time.monotonic()))
        if not (more := connection.recv(count - len(received))) or time.monotonic() > deadline:
            raise ConnectionError
        received += more
    return received


def _hang_up(connection: socket.socket) -> None:
    """This wakes the thread that reads it, and leaves the closing to that."""
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)
