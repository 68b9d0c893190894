"""Clear away files that a kill left between their writing and their row."""

import logging
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sqlalchemy import select

from node.records import audit
from node.records.overview import STRAYS
from node.records.restored import SWEPT_UNTIL
from node.records.tables import Input, Revision
from node.records.upkeep_tables import read_mark, set_mark
from node.service.parts import Parts
from node.service.staging import STAGING
from node.service.storage import ORIGINALS, RESULTS, sync

SAFE_AGE_SECONDS = 86_400  # far longer than any job, or any difference between two machines' clocks
_BATCH = 500

_log = logging.getLogger(__name__)


def sweep_strays(parts: Parts) -> Iterator[None]:
    """It yields after each batch. Only files made while these records were in use are looked at, and once.

    So new or restored records beside older images never take those for strays.
    """
    for folder in parts.storage.root.glob(f"{STAGING}*"):  # of a command that was killed
        if _changed_at(folder) < time.time() - SAFE_AGE_SECONDS:
            parts.storage.discard_folder(Path(folder.name))
    with parts.database.reading() as session:
        since = read_mark(session, SWEPT_UNTIL)
    until = time.time() if since is None else max(since, time.time() - SAFE_AGE_SECONDS)
    for top, column in ((ORIGINALS, Input.path), (RESULTS, Revision.folder)):
        entries = _made_between(parts.storage.root, top, until if since is None else since, until)
        while batch := set(islice(entries, _BATCH)):
            with parts.database.reading() as session:
                strays = batch - set(session.scalars(select(column).where(column.in_(batch))))
            for stray in strays:
                if top == RESULTS:
                    parts.storage.discard_folder(Path(stray))
                    _log.info("Deleted %s, which no record names", stray)
                else:
                    _set_aside(parts, stray)
            yield
    with parts.database.writing() as session:
        set_mark(session, SWEPT_UNTIL, until)


def _set_aside(parts: Parts, original: str) -> None:
    """Never deleted: if the records are older than the files, it was acknowledged."""
    path, folder = parts.storage.root / original, parts.storage.root / STRAYS
    with parts.database.writing() as session:
        if not path.exists():  # a resend, which its job has just deleted
            return
        folder.mkdir(exist_ok=True)
        sync(folder.parent)
        path.rename(folder / path.name)
        sync(folder)
        audit.add(session, audit.NODE, "set aside", "node", f"{original}, to {STRAYS}/")
    _log.warning("Moved %s, which no record names, to %s/", original, STRAYS)


def _made_between(root: Path, top: str, since: float, until: float) -> Iterator[str]:
    for group in (root / top).glob("*/"):
        if _changed_at(group) > since - SAFE_AGE_SECONDS:
            for entry in group.iterdir():
                if since < _changed_at(entry) <= until:
                    yield entry.relative_to(root).as_posix()


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # a job has just discarded it
        return 0.0
