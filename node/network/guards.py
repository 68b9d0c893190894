"""Limits on what a DICOM peer can make the node hold."""

import logging

from pynetdicom import Association

MAX_INSTANCE_BYTES = 2 * 2**30
MAX_PDU_BYTES = 2**20
MAX_COMMAND_BYTES = 2**16
MAX_MESSAGE_BYTES = 8 * 2**20  # of a data set that is no instance: a request for 60,000 commitments fits
MAX_UNANSWERED = 16  # the node negotiates one at a time
ABORT_PDU = bytes.fromhex("07 00 00000004 0000 02 06")  # by the provider, invalid value: PS3.8 table 9-26

_log = logging.getLogger(__name__)


def why_too_large(command_bytes: int, data_bytes: int, *, is_instance: bool) -> str | None:
    if command_bytes > MAX_COMMAND_BYTES:
        return f"its command is over the limit of {MAX_COMMAND_BYTES // 2**10} KiB."
    what, most_bytes = ("instance", MAX_INSTANCE_BYTES) if is_instance else ("message", MAX_MESSAGE_BYTES)
    return f"its {what} is over the limit of {most_bytes // 2**20} MiB." if data_bytes > most_bytes else None


def log_refusal(association: Association, reason: str) -> None:
    peer = association.requestor if association.is_acceptor else association.acceptor
    _log.warning("Aborted the association with %r at %s: %s", peer.ae_title, peer.address, reason)
