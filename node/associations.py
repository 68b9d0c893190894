"""DICOM network settings for both directions. Every wait is bounded."""

import socket

from pynetdicom import AE, _config
from pynetdicom.events import Event

SILENCE_SECONDS = 60
_PDU_BYTES = 2**20


def new_entity(ae_title: str) -> AE:
    _config.LOG_HANDLER_LEVEL = "none"  # the default handlers format every PDU, even when nothing is logged
    entity = AE(ae_title)
    entity.maximum_pdu_size = _PDU_BYTES
    entity.connection_timeout = 10
    entity.network_timeout = entity.dimse_timeout = SILENCE_SECONDS
    return entity


def receive_to_disk() -> None:
    """Instances then go to the process's temporary folder as they arrive, and memory stays flat."""
    _config.STORE_RECV_CHUNKED_DATASET = True


def tune_socket(event: Event) -> None:
    """For EVT_CONN_OPEN."""
    connection = event.assoc.dul.socket and event.assoc.dul.socket.socket
    if connection:
        connection.settimeout(
            SILENCE_SECONDS
        )  # a peer that falls silent inside a PDU outlasts the other timeouts
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
