"""DICOM network settings for both directions. Every wait is bounded."""

import socket
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, Association, _config, evt
from pynetdicom.events import Event
from pynetdicom.presentation import PresentationContext

from dicom_io.errors import InputError
from node.config.site_file import DicomDestination, PeerTls
from node.network.guards import MAX_PDU_BYTES
from node.network.pynetdicom_patches import guard
from node.network.tls import client_context, explain

SILENCE_SECONDS = 60
MAX_CONTEXTS = 128  # PS3.8 9.3.2.2
PLAIN_SYNTAXES = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]

Handlers = Mapping[Any, Callable[[Event], object]]  # by event


@dataclass(frozen=True)
class Peer:
    ae_title: str
    host: str
    port: int
    tls: PeerTls | None = None
    make_context: Callable[[], ssl.SSLContext] | None = None  # in place of `tls`


@dataclass(frozen=True)
class Link:
    """An association that the node asked for, and may not have got."""

    association: Association
    tls_problems: list[str]

    def accepts(self, sop_class: str) -> bool:
        accepted = (each.abstract_syntax for each in self.association.accepted_contexts)
        return self.association.is_established and sop_class in accepted

    def problem(self) -> str | None:
        association = self.association
        if association.is_rejected:
            return f"The destination rejected the association: {association.acceptor.primitive.reason_str}."
        if association.is_established or (
            association.rejected_contexts and not association.accepted_contexts
        ):
            return None
        return next(iter(self.tls_problems), "The destination cannot be reached, or broke the connection.")


def peer_of(pacs: DicomDestination) -> Peer:
    return Peer(pacs.ae_title, pacs.host, pacs.port, pacs.tls)


@contextmanager
def calling(
    own_title: str,
    peer: Peer,
    contexts: Sequence[PresentationContext],
    *,
    roles: Sequence[object] = (),
    handlers: Handlers | None = None,
) -> Iterator[Link]:
    entity, problems = new_entity(own_title), list[str]()
    try:
        context = peer.make_context() if peer.make_context else peer.tls and client_context(peer.tls)
        association = entity.associate(
            peer.host,
            peer.port,
            list(contexts[:MAX_CONTEXTS]),
            peer.ae_title,
            max_pdu=MAX_PDU_BYTES,
            ext_neg=list(roles),
            tls_args=(_noting_failures(context, problems), peer.host) if context else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, tune_socket), *(handlers or {}).items()],
        )
    except (OSError, UnicodeError, InputError) as error:  # the host's name, or a certificate's file
        problems += [str(error)] if isinstance(error, InputError) else []
        association = Association(entity, "requestor")
    try:
        yield Link(association, problems)
    except (Exception, KeyboardInterrupt):
        if association.is_established:  # it may be inside an operation, where a release would not be heard
            association.abort()
        raise
    finally:
        association.release()


def new_entity(ae_title: str) -> AE:
    _config.LOG_HANDLER_LEVEL = "none"  # the default handlers format every PDU, even when nothing is logged
    _config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False  # they name patients
    _config.STORE_SEND_CHUNKED_DATASET = True  # sends a file's bytes, without parsing them
    entity = AE(ae_title)
    entity.maximum_pdu_size = MAX_PDU_BYTES
    entity.connection_timeout = 10
    entity.network_timeout = entity.dimse_timeout = SILENCE_SECONDS
    return entity


def receive_to_disk() -> None:
    """Instances then go to the process's temporary folder as they arrive, and memory stays flat."""
    _config.STORE_RECV_CHUNKED_DATASET = True


def tune_socket(event: Event) -> None:
    """For EVT_CONN_OPEN."""
    guard(event.assoc)
    connection = event.assoc.dul.socket.socket
    connection.settimeout(SILENCE_SECONDS)  # silence inside a PDU outlasts the other timeouts
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _noting_failures(context: ssl.SSLContext, problems: list[str]) -> ssl.SSLContext:
    """pynetdicom only logs why TLS failed."""

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except ssl.SSLError as error:
            problems.append(explain(error))
            raise

    class NotingSocket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            with noting():
                super().do_handshake(block)

        def read(self, *arguments: Any, **options: Any) -> bytes:
            with noting():  # TLS 1.3 refuses a client's certificate after the handshake
                return super().read(*arguments, **options)

    context.sslsocket_class = NotingSocket
    return context
