"""Every use of pynetdicom's private parts. Check each against its source before allowing a new version."""

import queue
import select
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pynetdicom import AE, Association, evt
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.transport import AssociationSocket, RequestHandler, ThreadedAssociationServer

from node.network.guards import ABORT_PDU, MAX_PDU_BYTES, MAX_UNANSWERED, log_refusal, why_too_large
from node.network.pdus import P_DATA_TYPE, cut_pdu

_QUEUED_PDUS = 4
_IS_COMMAND = 0b01  # PS3.8 E.2


class GuardedMessages(DIMSEServiceProvider):  # type: ignore[misc]
    def __init__(self, association: Association) -> None:
        super().__init__(association)
        self._errands: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._command_bytes = self._data_bytes = 0
        self._is_refused = False
        self._turn = threading.Lock()

    @property
    def maximum_pdu_size(self) -> int:
        """The socket cuts PDUs to the peer's size. Each that passes through pynetdicom costs 0.1 ms."""
        return MAX_PDU_BYTES

    @property
    def peers_pdu_size(self) -> int:
        return int(super().maximum_pdu_size or MAX_PDU_BYTES)

    def between_messages(self, errand: Callable[[], object]) -> None:
        """The association's own thread runs it, so that it crosses no other message, and no release."""
        self._errands.put(errand)

    def get_msg(self, block: bool = False) -> Any:
        if block:
            return super().get_msg(block)
        while not self._errands.empty():
            self._errands.get()()
        # The association's thread says that it is paused a moment longer than it is. It could then take the
        # answer that a sender waits for, who would wait out its whole timeout.
        with self._turn:
            return super().get_msg(block) if self.assoc._reactor_checkpoint.is_set() else (None, None)

    def send_msg(self, primitive: object, context_id: int) -> None:
        with self._turn:
            super().send_msg(primitive, context_id)
        self.dul._idle_timer.restart()  # or the time that a handler took counts as the peer's silence

    def receive_primitive(self, primitive: P_DATA) -> None:
        """pynetdicom takes messages of any size and number."""
        for fragment in primitive.presentation_data_value_list:
            if self._is_refused:
                return
            try:
                self._receive_fragment(fragment)
            except OSError as error:
                self.refuse(f"its instance cannot be stored ({error.strerror}).")
            except Exception as error:  # the parser fails in any way, which would end the reader's thread
                self.refuse(f"it sent a malformed message ({type(error).__name__}).")

    def refuse(self, reason: str) -> None:
        """Abort, from the thread that reads."""
        log_refusal(self.assoc, reason)
        self._is_refused = True
        self.discard_partial()
        self.dul.event_queue.put("Evt19")  # an invalid PDU: PS3.8 table 9-10

    def discard_partial(self) -> None:
        """pynetdicom leaves the file of an instance that broke off."""
        if (message := self.message) and message._data_set_file:
            with suppress(OSError):  # closing writes too
                message._data_set_file.close()
            message._data_set_path.unlink(missing_ok=True)

    def _receive_fragment(self, fragment: tuple[int, bytes]) -> None:
        if self.message is None:
            self._command_bytes = self._data_bytes = 0
        is_instance = self.message is not None and self.message._data_set_file is not None
        if fragment[1][0] & _IS_COMMAND:
            self._command_bytes += len(fragment[1]) - 1
            if is_instance:
                raise ValueError("a second command")
        else:
            self._data_bytes += len(fragment[1]) - 1
        if reason := why_too_large(self._command_bytes, self._data_bytes, is_instance=is_instance):
            self.refuse(reason)
        elif self.assoc.is_acceptor and self.msg_queue.qsize() + self._errands.qsize() > MAX_UNANSWERED:
            self.refuse("it sends requests without waiting for the answers.")
        else:
            single = P_DATA()
            single.presentation_data_value_list.append(fragment)
            super().receive_primitive(single)


class _GuardedSocket(AssociationSocket):  # type: ignore[misc]
    @property
    def ready(self) -> bool:
        """pynetdicom uses select(), which fails once the process has 1,024 files and sockets open."""
        if (connection := self.socket) is None or not self._is_connected:
            return False
        if (descriptor := connection.fileno()) < 0:
            return True  # reading it tells pynetdicom that it has closed
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        return bool(poller.poll(0) or (isinstance(connection, ssl.SSLSocket) and connection.pending()))

    def send(self, pdu: bytes) -> None:
        super().send(cut_pdu(pdu, self.assoc.dimse.peers_pdu_size) if pdu[0] == P_DATA_TYPE else pdu)

    def recv(self, count: int) -> bytearray:
        """pynetdicom asks for as many bytes as a PDU claims to have. Fewer than that ends the association."""
        if count > MAX_PDU_BYTES:
            log_refusal(self.assoc, f"its PDU is over the limit of {MAX_PDU_BYTES // 2**20} MiB.")
            self.send(ABORT_PDU)
            self._shutdown_socket()
            return bytearray()
        received, filled = bytearray(count), 0
        try:
            while filled < count and (length := self.socket.recv_into(memoryview(received)[filled:])):
                filled += length
        except OSError:
            self._shutdown_socket()  # or the reader would wait for the peer once more
        return received if filled == count else received[:filled]


class PatchedServer(ThreadedAssociationServer):  # type: ignore[misc]
    def __init__(self, entity: AE, address: tuple[str, int], handlers: list[Any]) -> None:
        super().__init__(entity, address, entity.ae_title, entity.supported_contexts, evt_handlers=handlers)
        entity._servers.append(self)  # `shutdown` fails for a server that the entity did not start

    def service_actions(self) -> None:
        """pynetdicom would collect all garbage here every 60 rounds, which stalls every thread."""


class LateHandler(RequestHandler):  # type: ignore[misc]
    def handle(self) -> None:
        """pynetdicom would start an association before any request, so bare connections use them all up."""

    def try_to_start(self, first_pdu: bytearray) -> bool:
        association = self._create_association()
        try:
            pdu, event = association.dul._decode_pdu(first_pdu)
            pdu.to_primitive()
        except Exception:  # the parser fails in any way
            return False
        association.dul._recv_pdu.put(pdu)
        association.dul.event_queue.put(event)
        evt.trigger(association, evt.EVT_CONN_OPEN, {"address": self.client_address})
        association.start()
        return True


def guard(association: Association) -> None:
    """Before its first message."""
    association.dimse = GuardedMessages(association)
    association.dul.socket.__class__ = _GuardedSocket
    association.dul.send_pdu = partial(_send_when_room, association, association.dul.send_pdu)
    association._serve_request = partial(_serve_in_turn, association, association._serve_request)


def _send_when_room(association: Association, send: Callable[[object], None], primitive: object) -> None:
    """pynetdicom would queue a whole file in memory. Its queue has no bound to wait on."""
    while isinstance(primitive, P_DATA) and association.dul.to_provider_queue.qsize() >= _QUEUED_PDUS:
        if not association.dul.is_alive():
            return
        time.sleep(0.001)
    send(primitive)


def _serve_in_turn(association: Association, serve: Callable[..., None], *request: object) -> None:
    """pynetdicom serves an N-EVENT-REPORT from a thread of its own, which races with a release."""
    if threading.current_thread() is association:
        serve(*request)
    else:
        association.dimse.between_messages(partial(serve, *request))
