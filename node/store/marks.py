"""Moments that the node remembers by name."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from node.store.tables import TimeMark

BACKED_UP_AT, RESTORED_AT, SWEPT_UNTIL = "backed-up-at", "restored-at", "swept-until"
JOBS_QUEUED = "jobs-queued"  # since then, all unfinished work has had its job. A backup has no jobs


def read_mark(session: Session, name: str) -> float | None:
    return session.scalar(select(TimeMark.at).where(TimeMark.name == name))


def set_mark(session: Session, name: str, at: float | None) -> None:
    session.execute(delete(TimeMark).where(TimeMark.name == name))
    if at is not None:
        session.add(TimeMark(name=name, at=at))
