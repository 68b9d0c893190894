"""The audit trail. An event commits with what it records, and names inputs and results by number."""

import getpass
import time
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.records.tables import AuditEvent

NODE = "(node)"


def add(session: Session, actor: str, action: str, subject: str, detail: str = "") -> None:
    session.add(AuditEvent(at=time.time(), actor=actor, action=action, subject=subject, detail=detail))


def command_line_user() -> str:
    return f"(shell) {getpass.getuser()}"


def latest_events(
    session: Session, limit: int, *, before_id: int | None = None, subject: str | None = None
) -> Sequence[AuditEvent]:
    events = select(AuditEvent).order_by(AuditEvent.id.desc()).limit(limit)
    if before_id:
        events = events.where(AuditEvent.id < before_id)
    if subject:
        events = events.where(AuditEvent.subject == subject)
    return session.scalars(events).all()
