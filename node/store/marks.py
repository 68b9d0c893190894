"""Moments that the node remembers by name."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from node.store.tables import Mark

BACKED_UP_AT, RESTORED_AT, SWEPT_UNTIL = "backed-up-at", "restored-at", "swept-until"
JOBS_QUEUED = "jobs-queued"  # since then, all unfinished work has had its job. A backup has no jobs


def read_mark(session: Session, name: str) -> float | None:
    return session.scalar(select(Mark.at).where(Mark.name == name))


def set_mark(session: Session, name: str, at: float | None) -> None:
    session.execute(delete(Mark).where(Mark.name == name))
    if at is not None:
        session.add(Mark(name=name, at=at))
