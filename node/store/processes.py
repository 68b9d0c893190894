"""Which processes are running a node."""

import fcntl
import socket
import uuid
from pathlib import Path

from sqlalchemy import Text, column, select, table
from sqlalchemy.orm import Session

from node.config.site_file import Config
from node.store.tables import Process

LOCK_FILE = "serve.lock"
WHOLE_NODE, RECEIVER, WORKER = ROLES = ("node", "receiver", "worker")


def new_process_name(*, listens: bool, works: bool) -> str:
    """Never used twice, and short enough for PostgreSQL's application_name."""
    role = WHOLE_NODE if listens and works else RECEIVER if listens else WORKER
    host = socket.gethostname().encode("ascii", "ignore").decode()
    return f"{role}-{host[:40]}-{uuid.uuid4().hex[:8]}"


def role_of(process_name: str) -> str:
    return process_name.partition("-")[0]


def live_processes(session: Session, config: Config) -> list[str]:
    if not config.database:
        return [WHOLE_NODE] if _is_locked(config.data_dir / LOCK_FILE) else []
    # The last process to die leaves its row, with nobody to remove it. Its connections go with it.
    connected = select(column("application_name", Text)).select_from(table("pg_stat_activity"))
    names = select(Process.name).where(Process.name.in_(connected)).order_by(Process.name)
    return list(session.scalars(names))


def _is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
