"""Clear away files that a kill left between their writing and their row."""

import logging
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sqlalchemy import select

from node.store import audit
from node.store.files import ORIGINALS, RESULTS, STAGING, sync
from node.store.marks import SWEPT_UNTIL, read_mark, set_mark
from node.store.overview import STRAYS
from node.store.store import Store
from node.store.tables import Input, Revision

SAFE_AGE_SECONDS = 86_400  # far longer than any job, or any difference between two machines' clocks
_BATCH = 500

_log = logging.getLogger(__name__)


def sweep_strays(store: Store) -> Iterator[None]:
    """It yields after each batch. Only files made while these records were in use are looked at, and once.

    So new or restored records beside older images never take those for strays.
    """
    for folder in store.files.root.glob(f"{STAGING}*"):  # of a command that was killed
        if _changed_at(folder) < time.time() - SAFE_AGE_SECONDS:
            store.files.discard_folder(Path(folder.name))
    with store.database.reading() as session:
        since = read_mark(session, SWEPT_UNTIL)
    until = time.time() if since is None else max(since, time.time() - SAFE_AGE_SECONDS)
    for top, column in ((ORIGINALS, Input.path), (RESULTS, Revision.folder)):
        entries = _made_between(store.files.root, top, until if since is None else since, until)
        while batch := set(islice(entries, _BATCH)):
            with store.database.reading() as session:
                strays = batch - set(session.scalars(select(column).where(column.in_(batch))))
            for stray in strays:
                if top == RESULTS:
                    store.files.discard_folder(Path(stray))
                    _log.info("Deleted %s, which no record names", stray)
                else:
                    _set_aside(store, stray)
            yield
    with store.database.writing() as session:
        set_mark(session, SWEPT_UNTIL, until)


def _set_aside(store: Store, original: str) -> None:
    """Never deleted: if the records are older than the files, it was acknowledged."""
    path, folder = store.files.root / original, store.files.root / STRAYS
    with store.database.writing() as session:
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
