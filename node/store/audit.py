"""The audit trail. An event commits with what it records, and names inputs and results by number."""

import getpass
import os
import time

from sqlalchemy import Select, select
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


def select_events(
    *, before_id: int = 0, since: float | None = None, until: float | None = None, **columns: str | None
) -> Select[AuditEvent]:
    """Newest first. A column that is None or empty matches anything."""
    events = select(AuditEvent).filter_by(**{name: value for name, value in columns.items() if value})
    bounds = [AuditEvent.id < before_id] if before_id else []
    bounds += [AuditEvent.at >= since] if since else []
    bounds += [AuditEvent.at < until] if until else []
    return events.where(*bounds).order_by(AuditEvent.id.desc())
