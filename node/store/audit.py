"""The audit trail. An event commits with what it records, and names inputs and results by number."""

import getpass
import os
import time
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from node.store.tables import AuditEvent

NODE = "(node)"


def add(session: Session, actor: str, action: str, subject: str, detail: str = "") -> None:
    session.add(AuditEvent(at=time.time(), actor=actor, action=action, subject=subject, detail=detail))


def command_line_user() -> str:
    try:
        return f"(shell) {getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return f"(shell) {os.getuid()}"


def latest_events(
    session: Session, limit: int, *, before_id: int | None = None, subject: str | None = None
) -> Sequence[AuditEvent]:
    events = select(AuditEvent).order_by(AuditEvent.id.desc()).limit(limit)
    if before_id:
        events = events.where(AuditEvent.id < before_id)
    if subject:
        events = events.where(AuditEvent.subject == subject)
    return session.scalars(events).all()


def matching_events(
    session: Session,
    columns: Mapping[str, str | None],
    *,
    since: float | None,
    until: float | None,
    limit: int | None,
) -> Iterable[AuditEvent]:
    """The latest `limit`, oldest first. None matches anything."""
    events = select(AuditEvent).filter_by(**{name: value for name, value in columns.items() if value})
    if since is not None:
        events = events.where(AuditEvent.at >= since)
    if until is not None:
        events = events.where(AuditEvent.at < until)
    if limit:
        latest = events.order_by(AuditEvent.id.desc()).limit(limit).subquery()
        events = events.where(AuditEvent.id >= select(func.min(latest.c.id)).scalar_subquery())
    return session.scalars(events.order_by(AuditEvent.id), execution_options={"yield_per": 1000})
