"""The data folder. A file is on the disk before any row names it."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from dicom_io.errors import InputError
from node.config.site_file import Config
from node.store.processes import LOCK_FILE

ORIGINALS, RESULTS = "originals", "results"
STAGING = "staging-"  # the start of the name of a command's folder
RESERVE_BYTES = 512 * 2**20  # for results and the database; below it, nothing more is accepted


class Files:
    def __init__(self, data_dir: Path, process_name: str) -> None:
        self.root, self.process_name = data_dir, process_name
        # On the same file system as the originals, so that a move is atomic.
        self.incoming = data_dir / "incoming" / process_name

    def prepare(self) -> None:
        for folder in (self.incoming, self.root / ORIGINALS, self.root / RESULTS):
            self._make_folder(folder.relative_to(self.root))

    def clear_incoming(self, living: Callable[[], Collection[str]]) -> None:
        """What a dead process left was never acknowledged. A process is known before it has a folder."""
        folders, spared = list(self.incoming.parent.iterdir()), living()
        for folder in folders:
            if folder.name not in spared:
                shutil.rmtree(folder, ignore_errors=True)

    def has_room(self, extra_bytes: int = 0) -> bool:
        return shutil.disk_usage(self.root).free > RESERVE_BYTES + extra_bytes

    def decoded(self, original: str) -> Path:
        """Where its pixels wait between admission and analysis. Never synced, so for this process alone."""
        return self.incoming / f"{Path(original).stem}.npy"

    def discard_decoded(self, original: str) -> None:
        """Another process may have admitted it."""
        for folder in self.incoming.parent.iterdir():
            (folder / self.decoded(original).name).unlink(missing_ok=True)

    def keep_original(self, arrived: Path) -> Path:
        """Its name is the node's own: a sender's UID is not to be trusted in a path."""
        if not self.has_room():
            raise OSError(errno.ENOSPC, "The data folder's disk is nearly full")
        relative = Path(ORIGINALS, f"{datetime.now(UTC):%Y-%m-%d}", f"{uuid.uuid4()}.dcm")
        sync(arrived)
        self._make_folder(relative.parent)
        arrived.rename(self.root / relative)
        sync(self.root / relative.parent)
        return relative

    def new_revision_folder(self, result_id: int, number: int) -> Path:
        """Each attempt has its own, since two people or two workers may try the same revision."""
        relative = Path(RESULTS, str(result_id // 1000), f"{result_id}-{number}-{uuid.uuid4().hex[:8]}")
        self._make_folder(relative.parent)
        return relative

    def discard_folder(self, relative: Path) -> None:
        shutil.rmtree(self.root / relative, ignore_errors=True)

    def sync_folder(self, relative: Path) -> None:
        folder = self.root / relative
        for path in (*folder.iterdir(), folder, folder.parent):
            sync(path)

    def _make_folder(self, relative: Path) -> None:
        if not (self.root / relative).is_dir():
            (self.root / relative).mkdir(parents=True, exist_ok=True)
            for parent in relative.parents:
                sync(self.root / parent)


@contextmanager
def private_files() -> Iterator[None]:
    """Patient data is for the node's user alone."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


@contextmanager
def data_folder(config: Config) -> Iterator[None]:
    """On SQLite, it is one process's alone."""
    lock = FileLock(config.data_dir / LOCK_FILE, timeout=0.5)  # `gumline status` holds it for an instant
    with private_files():
        try:
            config.data_dir.mkdir(parents=True, exist_ok=True)
            if not config.database:
                lock.acquire()
        except Timeout as error:
            raise InputError(
                f"Another node is using {config.data_dir}: stop it, or choose another data_dir."
            ) from error
        except OSError as error:
            raise InputError(
                f"The data folder {config.data_dir} cannot be written: {error.strerror}."
            ) from error
        try:
            yield
        finally:
            lock.release()


def deletion_lock(data_dir: Path) -> BaseFileLock:
    """Held while files are deleted, and by a backup so that none are."""
    return FileLock(data_dir / "deletion.lock")


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
