"""C-ECHO and C-STORE from listed senders. It stores, records and answers, and parses no instance."""

import logging
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from pydicom.uid import UID, ImplicitVRLittleEndian
from pynetdicom import Association, build_context, evt
from pynetdicom.events import Event
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.presentation import AllStoragePresentationContexts, PresentationContext
from pynetdicom.sop_class import Verification
from sqlalchemy.exc import SQLAlchemyError

from node.associations import new_entity, receive_to_disk, tune_socket
from node.records.arrivals import record_arrival
from node.records.visits import Traffic
from node.service.parts import Parts

MAX_ASSOCIATIONS = 64

_SUCCESS, _OUT_OF_RESOURCES = 0x0000, 0xA700  # PS3.4 table B.2-1
# Result, source and reason of a rejection: PS3.8 table 9-21.
_UNKNOWN_CALLER, _UNKNOWN_CALLED, _CONGESTED = (1, 1, 3), (1, 1, 7), (2, 3, 1)
_SERVED = {Verification, *(context.abstract_syntax for context in AllStoragePresentationContexts)}

_log = logging.getLogger(__name__)


@dataclass
class _Transfer:
    began_at: float | None = None  # of the message that is arriving
    last_input_id: int | None = None


class Receiver:
    def __init__(self, parts: Parts) -> None:
        self._site, self._database, self._storage = parts.site, parts.database, parts.storage
        self._on_change = parts.changed.set
        self._transfers: dict[Association, _Transfer] = {}
        self._entity = new_entity(parts.site.dicom.ae_title)
        self._entity.add_supported_context(Verification)
        self._entity.acse_timeout = 5
        # pynetdicom counts bare connections, such as health checks, so `_on_request` does the counting.
        self._entity.maximum_associations = 10_000

    def start(self) -> None:
        receive_to_disk()
        tempfile.tempdir = str(self._storage.incoming)
        handlers = {
            evt.EVT_CONN_OPEN: tune_socket,
            evt.EVT_REQUESTED: self._on_request,
            evt.EVT_PDU_RECV: self._on_pdu,
            evt.EVT_C_STORE: self._on_store,
            evt.EVT_DIMSE_SENT: self._on_answer,
            evt.EVT_CONN_CLOSE: self._on_close,
        }
        address = (self._site.dicom.host, self._site.dicom.port)
        self._entity.start_server(address, block=False, evt_handlers=list(handlers.items()))

    def stop(self) -> None:
        self._entity.shutdown()
        tempfile.tempdir = None

    def traffic(self) -> Traffic:
        now = time.time()
        for association in list(self._transfers):
            if not association.is_alive():  # its reader died, as on a full disk, without closing
                self._forget(association)
        transfers = list(self._transfers.values())
        return Traffic(
            min((began_at for each in transfers if (began_at := each.began_at)), default=now),
            [each.last_input_id for each in transfers if each.last_input_id],
        )

    def _on_request(self, event: Event) -> None:
        association, request = event.assoc, event.assoc.requestor.primitive
        caller, address = request.calling_ae_title.strip(), association.requestor.address
        if refusal := self._refusal(caller, request.called_ae_title.strip(), address):
            codes, reason = refusal
            _log.warning("Refused %r at %s: %s", caller, address, reason)
            association.acse.send_reject(*codes)
            association.kill()
            return
        association.acceptor.supported_contexts = _acceptable(association.requestor.requested_contexts)
        self._transfers[association] = _Transfer()

    def _refusal(self, caller: str, called: str, address: str) -> tuple[tuple[int, int, int], str] | None:
        if not any(
            each.ae_title == caller and each.address in (None, ip_address(address))
            for each in self._site.sources
        ):
            return _UNKNOWN_CALLER, "it is not among the site file's sources."
        if called != self._site.dicom.ae_title:
            return _UNKNOWN_CALLED, f"it called {called!r}, and this node is {self._site.dicom.ae_title!r}."
        if len(self._transfers) >= MAX_ASSOCIATIONS:
            return _CONGESTED, f"{MAX_ASSOCIATIONS} associations are open."
        if not self._storage.has_room():
            return _CONGESTED, "the data folder's disk is nearly full."
        return None

    def _on_pdu(self, event: Event) -> None:
        transfer = self._transfers.get(event.assoc)
        if transfer and transfer.began_at is None and isinstance(event.pdu, P_DATA_TF):
            transfer.began_at = time.time()

    def _on_store(self, event: Event) -> int:
        transfer, now = self._transfers.get(event.assoc, _Transfer()), time.time()
        sop_uid, sender = str(event.request.AffectedSOPInstanceUID), event.assoc.requestor.ae_title.strip()
        try:
            path = self._storage.keep_original(event.dataset_path)
            with self._database.writing() as session:
                received = record_arrival(session, path, sop_uid, sender, transfer.began_at or now)
        except (OSError, SQLAlchemyError) as error:
            _log.error("Could not store an instance: %s", error)
            return _OUT_OF_RESOURCES
        transfer.last_input_id = received.id
        _log.info("Received input %d from %s", received.id, received.sender)
        self._on_change()
        return _SUCCESS

    def _on_answer(self, event: Event) -> None:
        self._transfers.get(event.assoc, _Transfer()).began_at = None

    def _on_close(self, event: Event) -> None:
        self._forget(event.assoc)
        self._on_change()

    def _forget(self, association: Association) -> None:
        self._transfers.pop(association, None)
        # pynetdicom leaves the file of an instance that broke off, and has no public name for it.
        if partial := getattr(association.dimse.message, "_data_set_path", None):
            Path(partial).unlink(missing_ok=True)


def _acceptable(proposed: list[PresentationContext]) -> list[PresentationContext]:
    """Any storage class, in the sender's own order of syntaxes, so that originals arrive unchanged.

    Implicit VR comes last, because it loses the types of private attributes.
    """
    syntaxes: dict[UID, list[UID]] = defaultdict(list)
    for context in proposed:
        sop_class = context.abstract_syntax
        if sop_class and sop_class in _SERVED:
            syntaxes[sop_class] += [each for each in context.transfer_syntax if each.is_transfer_syntax]
    return [
        build_context(
            sop_class, sorted(dict.fromkeys(listed), key=lambda each: each == ImplicitVRLittleEndian)
        )
        for sop_class, listed in syntaxes.items()
        if listed
    ]
