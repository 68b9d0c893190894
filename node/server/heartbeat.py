"""What a process does once a second. It is no job, since it has to run when jobs do not."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from node.store.database import Database
from node.store.tables import Process
from node.store.visits import Traffic

BEAT_SECONDS = 1.0

_log = logging.getLogger(__name__)


@contextmanager
def each_beat(name: str, duty: Callable[[], object]) -> Iterator[None]:
    """The first time is at once. A failure, as of the database, is logged and ends nothing."""
    stopping = threading.Event()

    def run() -> None:
        is_failing = False
        while not stopping.is_set():
            try:
                duty()
                is_failing = False
            except Exception:
                if not is_failing:  # an outage must not fill the log
                    _log.exception("The %s failed, and will be tried again", name)
                is_failing = True
            stopping.wait(BEAT_SECONDS)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


class Presence:
    """A process's beat in a shared database, and its watch on the others'."""

    def __init__(
        self, database: Database, name: str, takeover_seconds: float, traffic: Callable[[], Traffic] | None
    ) -> None:
        self._database, self._name, self._traffic = database, name, traffic
        self._missed_beats = takeover_seconds / BEAT_SECONDS
        self._unchanged: dict[tuple[str, int], int] = {}  # by name and count: our beats since it was new

    def beat(self) -> None:
        """Silence is counted in our own beats, so an outage of the database kills nobody."""
        traffic = self._traffic() if self._traffic else None
        # Not under the write lock: waiting for that must not look like death.
        with Session(self._database.engine) as session, session.begin():
            everyone = {each.name: each for each in session.scalars(select(Process))}
            own = everyone.get(self._name) or Process(name=self._name, beats=0)
            own.beats += 1
            if traffic:
                own.quiet_until, own.open_input_ids = traffic.quiet_until, list(traffic.open_input_ids)
            session.add(own)
            seen = [(each.name, each.beats) for each in everyone.values()]
        self._unchanged = {key: self._unchanged.get(key, -1) + 1 for key in seen}
        for (name, beats), missed in self._unchanged.items():
            if missed >= self._missed_beats:
                self._forget(Process.name == name, Process.beats == beats)

    def living(self) -> list[str]:
        with self._database.reading() as session:
            return list(session.scalars(select(Process.name)))

    def leave(self) -> None:
        with suppress(SQLAlchemyError):  # then the others notice its silence
            self._forget(Process.name == self._name)

    def _forget(self, *which: ColumnElement[bool]) -> None:
        with self._database.engine.begin() as connection:
            connection.execute(delete(Process).where(*which))
