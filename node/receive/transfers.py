"""Instances on their way in, by DICOM or DICOMweb, and the step that makes them the node's own."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path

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

_log = logging.getLogger(__name__)


@dataclass
class Transfer:
    """An association, or an HTTP request."""

    sender: str
    began_at: float | None = None  # of the message that is arriving
    last_input_id: int | None = None
    unchecked_bytes: int = 0

    def has_room_for(self, count: int, files: Files) -> bool:
        """One instance can be larger than the disk's reserve."""
        self.unchecked_bytes += count
        if self.unchecked_bytes < _ROOM_CHECK_BYTES:
            return True
        self.unchecked_bytes = 0
        return files.has_room()

    def keep(self, store: Store, arrived: Path, sop_uid: str) -> int:
        """The status to answer with. `arrived` is gone afterwards, whatever happens."""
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
        store.changed.set()
        return SUCCESS


Transfers = dict[object, Transfer]  # by association or request


def congestion(store: Store, *, needs_room: bool) -> str | None:
    """An archive is heard on a full disk too: its answers are what lets retention make room."""
    if len(store.transfers) >= MAX_TRANSFERS:
        return f"{MAX_TRANSFERS} associations and uploads are open."
    return "the data folder's disk is nearly full." if needs_room and not store.files.has_room() else None


def traffic_of(transfers: Transfers) -> Traffic:
    now, under_way = time.time(), list(transfers.values())
    return Traffic(
        min((began_at for each in under_way if (began_at := each.began_at)), default=now),
        [each.last_input_id for each in under_way if each.last_input_id],
    )
