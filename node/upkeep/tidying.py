"""The hourly round of retention and sweeping."""

import threading
from contextlib import suppress
from itertools import chain

from filelock import Timeout

from node.store.files import deletion_lock
from node.store.store import Store
from node.upkeep.retention import apply_retention
from node.upkeep.strays import sweep_strays


def tidy(store: Store, stopping: threading.Event | None = None) -> None:
    """Skipped while a backup is taken, or while another process is at it."""
    with suppress(Timeout), deletion_lock(store.files.root).acquire(blocking=False):
        for _ in chain(sweep_strays(store), apply_retention(store)):
            if stopping and stopping.is_set():
                return
