"""A small PACS: it keeps what it is sent in a folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from pynetdicom import ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt
from pynetdicom.events import Event

from node.network.associations import new_entity, receive_to_disk, tune_socket

AE_TITLE = "PACS"


@contextmanager
def running_pacs(folder: Path, port: int = 0) -> Iterator[int]:
    """Listen on loopback, and give the port."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count(len(list(folder.iterdir())) + 1)

    def store(event: Event) -> int:
        shutil.move(event.dataset_path, folder / f"{next(numbers):04}.dcm")
        return 0x0000

    receive_to_disk()
    entity = new_entity(AE_TITLE)
    for context in AllStoragePresentationContexts:
        entity.add_supported_context(str(context.abstract_syntax), ALL_TRANSFER_SYNTAXES)
    handlers = [(evt.EVT_CONN_OPEN, tune_socket), (evt.EVT_C_STORE, store)]
    server = entity.start_server(("127.0.0.1", port), block=False, evt_handlers=handlers)
    assert server
    try:
        yield server.server_address[1]
    finally:
        entity.shutdown()
