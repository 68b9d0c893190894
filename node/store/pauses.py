"""How long a failing destination is left alone. It is in the records, so that every process heeds it."""

import time

from sqlalchemy import delete
from sqlalchemy.orm import Session

from node.store.tables import Secret
from node.store.upkeep_tables import read_mark, set_mark

_FIRST_SECONDS, _LONGEST_SECONDS = 1.0, 120.0
_GROWTH = 1.25  # so a pause is about a quarter of the outage so far
_LONGEST_UNTRIED_SECONDS = 10.0  # the fault may lie with the deliveries that failed, and not the destination
_MARKS = _SECONDS, _UNTIL, _UNTRIED_UNTIL = "pause-seconds:", "pause-until:", "pause-untried-until:"


def lengthen_pause(session: Session, name: str, asked_seconds: float) -> None:
    now, last_seconds = time.time(), read_mark(session, _SECONDS + name) or 0.0
    seconds = min(max(_FIRST_SECONDS, last_seconds * _GROWTH), _LONGEST_SECONDS)
    set_mark(session, _SECONDS + name, seconds)
    set_mark(session, _UNTIL + name, now + max(seconds, asked_seconds))
    set_mark(session, _UNTRIED_UNTIL + name, now + max(min(seconds, _LONGEST_UNTRIED_SECONDS), asked_seconds))


def end_pause(session: Session, name: str | None) -> None:
    """None ends every destination's."""
    for mark in _MARKS:
        which = Secret.name.startswith(mark) if name is None else Secret.name == mark + name
        session.execute(delete(Secret).where(which).execution_options(synchronize_session=False))


def due_by(session: Session, name: str) -> float | None:
    """The latest `not_before` that may go now, which is 0 for untried deliveries. None if nothing may."""
    now = time.time()
    if now >= (read_mark(session, _UNTIL + name) or 0.0):
        return now
    return 0.0 if now >= (read_mark(session, _UNTRIED_UNTIL + name) or 0.0) else None
