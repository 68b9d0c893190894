"""C-ECHO, C-STORE and Storage Commitment from listed peers. It parses no instance."""

import logging
import ssl
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from pydicom.uid import UID, ImplicitVRLittleEndian
from pynetdicom import Association, build_context, evt
from pynetdicom.events import Event
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import StorageCommitmentPushModel, Verification

from node.config.site_file import Config, Source
from node.delivery.commitment import take_answer
from node.network.associations import PLAIN_SYNTAXES, new_entity, receive_to_disk, tune_socket
from node.network.tls import first_certificate, listener_context
from node.receive.commitment import Provider
from node.receive.listener import listening
from node.receive.transfers import STORAGE_CLASSES, Transfer, Transfers
from node.store.commitment.archives import commits
from node.store.store import Store

# Result, source and reason of a rejection: PS3.8 table 9-21.
_UNKNOWN_CALLER, _UNKNOWN_CALLED, _CONGESTED = (1, 1, 3), (1, 1, 7), (2, 3, 1)
_NOT_AUTHORISED = 0x0124  # PS3.7 C.5
_IS_RESPONSE = 0x8000  # in a command's field: PS3.7 E.1

_log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, store: Store, transfers: Transfers, provider: Provider) -> None:
        self._store, self._transfers, self._provider = store, transfers, provider
        self._prepare(store.config)()
        store.reloaders.append(self._prepare)
        self._counting = threading.Lock()
        self._entity = new_entity(self._config.dicom.ae_title)
        self._entity.add_supported_context(Verification)
        self._entity.acse_timeout = 5
        self._entity.maximum_associations = 10_000  # `_on_request` counts, and leaves out refused callers

    @property
    def _config(self) -> Config:
        return self._store.config

    @property
    def _archives(self) -> set[str]:
        return {each.ae_title for each in self._config.destinations if commits(each)}

    def _prepare(self, config: Config) -> Callable[[], None]:
        pins = {path: first_certificate(path) for each in config.sources if (path := each.certificate_file)}
        tls = listener_context(config.dicom.tls, pins) if config.dicom.tls else None

        def apply() -> None:
            self._pins, self._tls = pins, tls

        return apply

    @contextmanager
    def listening(self) -> Iterator[None]:
        dicom = self._config.dicom
        receive_to_disk()
        tempfile.tempdir = str(self._store.files.incoming)
        handlers = {
            evt.EVT_CONN_OPEN: tune_socket,
            evt.EVT_REQUESTED: self._on_request,
            evt.EVT_PDU_RECV: self._on_pdu,
            evt.EVT_DIMSE_RECV: self._on_message,
            evt.EVT_DIMSE_SENT: self._on_message,
            evt.EVT_N_EVENT_REPORT: self._on_report,
            evt.EVT_CONN_CLOSE: lambda event: self._transfers.forget(event.assoc),
        }
        try:
            with listening(self._entity, (dicom.host, dicom.port), lambda: self._tls, handlers):
                yield
        finally:
            tempfile.tempdir = None

    def _on_request(self, event: Event) -> None:
        association, request = event.assoc, event.assoc.requestor.primitive
        caller, called = request.calling_ae_title.strip(), request.called_ae_title.strip()
        # If this handler fails, pynetdicom goes on to negotiate.
        association.acceptor.supported_contexts = []
        source = self._source(association, caller)
        with self._counting:
            if not (refusal := self._refusal(caller, called, source)):
                self._transfers[association] = Transfer(caller)
        if refusal:
            codes, reason = refusal
            _log.warning("Refused %r at %s: %s", caller, association.requestor.address, reason)
            association.acse.send_reject(*codes)
            association.kill()
            return
        served = {Verification, *(STORAGE_CLASSES if source else ())}
        association.acceptor.supported_contexts = [
            *_acceptable(association.requestor.requested_contexts, served),
            _commitment_context(may_ask=source is not None, may_answer=caller in self._archives),
        ]
        # A context does not bind a peer: pynetdicom picks the handler by the message alone.
        association.bind(evt.EVT_C_STORE, self._on_store if source else _refuse_store)
        if source:
            association.bind(evt.EVT_N_ACTION, self._provider.on_request)

    def _source(self, association: Association, caller: str) -> Source | None:
        connection = association.dul.socket.socket
        shown = None
        if isinstance(connection, ssl.SSLSocket):
            shown = connection.getpeercert(binary_form=True)
        return next(
            (
                each
                for each in self._config.sources
                if each.ae_title == caller
                and not each.token
                and each.may_call_from(association.requestor.address)
                and (each.certificate_file is None or self._pins.get(each.certificate_file, b"") == shown)
            ),
            None,
        )

    def _refusal(
        self, caller: str, called: str, source: Source | None
    ) -> tuple[tuple[int, int, int], str] | None:
        # An archive that is no source may still bring its answers. One that is must prove it in the same way.
        is_listed = any(each.ae_title == caller and not each.token for each in self._config.sources)
        if not source and (is_listed or caller not in self._archives):
            return _UNKNOWN_CALLER, "no source in the site file has this title, address and certificate."
        if called != self._config.dicom.ae_title:
            return _UNKNOWN_CALLED, f"it called {called!r}, and this node is {self._config.dicom.ae_title!r}."
        if reason := self._transfers.congestion(needs_room=caller not in self._archives):
            return _CONGESTED, reason
        return None

    def _on_pdu(self, event: Event) -> None:
        if (transfer := self._transfers.get(event.assoc)) and isinstance(event.pdu, P_DATA_TF):
            transfer.began_at = transfer.began_at or time.time()
            if not transfer.has_room_for(event.pdu.pdu_length, self._store.files):
                event.assoc.dimse.refuse("the data folder's disk is nearly full.")

    def _on_message(self, event: Event) -> None:
        """An answer, in either direction, ends what was arriving."""
        if event.message.command_set.CommandField & _IS_RESPONSE and (
            transfer := self._transfers.get(event.assoc)
        ):
            transfer.began_at = None

    def _on_store(self, event: Event) -> int:
        transfer = self._transfers.get(event.assoc) or Transfer(event.assoc.requestor.ae_title.strip())
        return transfer.keep(self._store, event.dataset_path, str(event.request.AffectedSOPInstanceUID))

    def _on_report(self, event: Event) -> tuple[int, None]:
        return take_answer(self._config, self._store.database, event.assoc.requestor.ae_title.strip(), event)


def _refuse_store(_event: Event) -> int:
    return _NOT_AUTHORISED


def _commitment_context(*, may_ask: bool, may_answer: bool) -> PresentationContext:
    """An archive that calls with its answer proposes to be the SCP (PS3.4 J.3.3)."""
    context = build_context(StorageCommitmentPushModel, PLAIN_SYNTAXES)
    context.scu_role, context.scp_role = may_ask, may_answer
    return context


def _acceptable(proposed: list[PresentationContext], served: Collection[UID]) -> list[PresentationContext]:
    """In the sender's own order of syntaxes, so that originals arrive unchanged.

    Implicit VR comes later, because it loses the types of private attributes, and what may lose pixels last.
    """
    syntaxes: dict[UID, list[UID]] = defaultdict(list)
    for context in proposed:
        sop_class = context.abstract_syntax
        if sop_class and sop_class in served:
            syntaxes[sop_class] += [each for each in context.transfer_syntax if each.is_transfer_syntax]
    return [
        build_context(sop_class, sorted(dict.fromkeys(listed), key=_losses))
        for sop_class, listed in syntaxes.items()
        if listed
    ]


def _losses(syntax: UID) -> tuple[bool, bool]:
    is_lossless = not syntax.is_compressed or ("Lossless" in syntax.name and "Lossy" not in syntax.name)
    return not is_lossless, syntax == ImplicitVRLittleEndian
