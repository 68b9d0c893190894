"""The hourly round of retention and sweeping."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain

from filelock import Timeout

from node.service.parts import Parts
from node.service.repeating import repeating
from node.service.retention import apply_retention
from node.service.storage import deletion_lock
from node.service.strays import sweep_strays

_EVERY_SECONDS = 3600


def tidy(parts: Parts, stopping: threading.Event | None = None) -> None:
    """Skipped while a backup is taken, or while another process is at it."""
    with suppress(Timeout), deletion_lock(parts.storage.root).acquire(blocking=False):
        for _ in chain(sweep_strays(parts), apply_retention(parts)):
            if stopping and stopping.is_set():
                return


@contextmanager
def tidying(parts: Parts) -> Iterator[None]:
    stopping = threading.Event()
    with repeating("tidying", lambda: tidy(parts, stopping), _EVERY_SECONDS):
        try:
            yield
        finally:
            stopping.set()
