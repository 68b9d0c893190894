"""A process's heartbeat in a shared database, and its watch on the others'."""

from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from node.store.database import Database
from node.store.tables import Process
from node.store.visits import Traffic

BEAT_SECONDS = 1.0


class Presence:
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
