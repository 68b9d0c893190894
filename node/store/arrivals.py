"""The row that makes an instance the node's own, whichever way it came."""

import time
from pathlib import Path

from sqlalchemy.orm import Session

from node.store import audit
from node.store.queue import Job, enqueue
from node.store.tables import Input


def record_arrival(
    session: Session, path: Path, sop_uid: str, sender: str, began_at: float, *, user: str | None = None
) -> Input:
    """`path` is from `Files.keep_original`. A `user` uploaded or refiled it, in a sender's name."""
    received = Input(
        sop_uid=sop_uid,
        sender=sender,
        path=path.as_posix(),
        began_at=began_at,
        received_at=time.time(),
        is_from_pages=user is not None,
    )
    session.add(received)
    session.flush()
    enqueue(session, Job.ADMIT, received.id)
    audit.add(session, user or sender, "received", f"input {received.id}", sop_uid)
    return received
