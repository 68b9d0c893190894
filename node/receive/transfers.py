"""Instances on their way in, by DICOM or DICOMweb, and the step that makes them the node's own."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pynetdicom import Association
from pynetdicom.presentation import AllStoragePresentationContexts
from sqlalchemy.exc import SQLAlchemyError

from node.store.arrivals import record_arrival
from node.store.files import Files
from node.store.store import Store
from node.store.visits import Traffic

MAX_TRANSFERS = 64
STORAGE_CLASSES = {context.abstract_syntax for context in AllStoragePresentationContexts}
SUCCESS, OUT_OF_RESOURCES = 0x0000, 0xA700  # PS3.4 table B.2-1

_ROOM_CHECK_BYTES = 32 * 2**20
_BURST_GAP_SECONDS, _LONGEST_BURST_SECONDS = 0.2, 5.0

_log = logging.getLogger(__name__)


@dataclass
class Transfer:
    """An association, or an HTTP request."""

    sender: str
    began_at: float | None = None  # of the message that is arriving
    last_input_id: int | None = None
    unchecked_bytes: int = 0
    opened_at: float = field(default_factory=time.monotonic)
    burst_until: float = 0.0

    def has_room_for(self, count: int, files: Files) -> bool:
        """One instance can be larger than the disk's reserve."""
        self.unchecked_bytes += count
        if self.unchecked_bytes < _ROOM_CHECK_BYTES:
            return True
        self.unchecked_bytes = 0
        return files.has_room()

    def keep(self, store: Store, arrived: Path, sop_uid: str) -> int:
        """The status to answer with. `arrived` is gone afterwards, whatever happens."""
        self.burst_until = min(time.monotonic() + _BURST_GAP_SECONDS, self.opened_at + _LONGEST_BURST_SECONDS)
        try:
            path = store.files.keep_original(arrived)
            with store.database.writing() as session:
                received = record_arrival(session, path, sop_uid, self.sender, self.began_at or time.time())
        except (OSError, SQLAlchemyError) as error:
            _log.error("Could not store an instance: %s", error)
            return OUT_OF_RESOURCES
        finally:
            arrived.unlink(missing_ok=True)
        self.last_input_id = received.id
        _log.info("Received input %d from %s", received.id, received.sender)
        return SUCCESS


class Transfers(dict[object, Transfer]):
    """Those under way on either port, by association or request."""

    def __init__(self, store: Store) -> None:
        self._files = store.files

    def congestion(self, *, needs_room: bool) -> str | None:
        """An archive is heard on a full disk too: its answers are what lets retention make room."""
        if len(self._under_way()) >= MAX_TRANSFERS:
            return f"{MAX_TRANSFERS} associations and uploads are open."
        return "the data folder's disk is nearly full." if needs_room and not self._files.has_room() else None

    def traffic(self) -> Traffic:
        now, under_way = time.time(), self._under_way()
        return Traffic(
            min((began_at for each in under_way if (began_at := each.began_at)), default=now),
            [each.last_input_id for each in under_way if each.last_input_id],
        )

    def after_bursts(self, job: Callable[..., object]) -> Callable[..., object]:
        """A device waits for each answer, and nobody waits for a job in the middle of a burst."""

        def patient_job(*keys: object) -> object:
            deadline = time.monotonic() + _LONGEST_BURST_SECONDS
            while time.monotonic() < min(
                deadline, max((each.burst_until for each in self._under_way()), default=0)
            ):
                time.sleep(0.01)
            return job(*keys)

        return patient_job

    def forget(self, association: Association) -> None:
        association.dimse.discard_partial()
        self.pop(association, None)

    def _under_way(self) -> list[Transfer]:
        for each in list(self):
            if isinstance(each, Association) and not each.is_alive():  # it ended without closing
                self.forget(each)
        return list(self.values())
