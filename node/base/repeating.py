"""A duty that a thread does again and again."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_log = logging.getLogger(__name__)


@contextmanager
def repeating(name: str, duty: Callable[[], object], every_seconds: float) -> Iterator[None]:
    """The first time is at once. A failure, as of the database, is logged and ends nothing."""
    stopping = threading.Event()

    def run() -> None:
        is_failing = False
        while not stopping.is_set():
            try:
                duty()
                is_failing = False
            except Exception:
                if not is_failing or every_seconds >= 60:  # an outage must not fill the log
                    _log.exception("The %s failed, and will be tried again", name)
                is_failing = True
            stopping.wait(every_seconds)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
