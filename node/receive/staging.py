"""Instances that a command puts straight into the data folder, where the node finds them."""

import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dicom_io.errors import InputError
from dicom_io.reading.files import read_meta
from node.store import audit
from node.store.arrivals import record_arrival
from node.store.files import STAGING, private_files
from node.store.outbox import Failure
from node.store.store import Store


@contextmanager
def staging_folder(data_dir: Path) -> Iterator[Path]:
    """Beside the originals, but not in `incoming`, which a node clears of all that is not its own."""
    try:
        with private_files(), TemporaryDirectory(prefix=STAGING, dir=data_dir) as folder:
            yield Path(folder)
    except OSError as error:
        raise InputError(
            f"Cannot store instances in {data_dir} ({error.strerror}): "
            "run this as the node's user, and check the disk's free space."
        ) from error


def keep_together(store: Store, sop_uids: Mapping[Path, str], sender: str) -> None:
    """In one transaction: the node cannot see that more is to come, and would analyse half a series."""
    began_at = time.time()
    kept = {store.files.keep_original(path): sop_uid for path, sop_uid in sop_uids.items()}
    with store.database.writing() as session:
        for path, sop_uid in kept.items():
            record_arrival(session, path, sop_uid, sender, began_at)


def hand_in(store: Store, paths: Sequence[Path], sender: str) -> dict[Path, Failure]:
    """In the name of a source that this machine cannot call as. Gives the files that failed."""
    failures, sop_uids = {}, {}
    with staging_folder(store.files.root) as folder:
        for index, path in enumerate(paths):
            try:
                sop_uid = str(read_meta(path).MediaStorageSOPInstanceUID)
                sop_uids[shutil.copyfile(path, folder / str(index))] = sop_uid
            except InputError as error:
                failures[path] = Failure(str(error), passing=False)
        with store.database.writing() as session:
            detail = f"{len(sop_uids)} instances"
            audit.add(session, audit.command_line_user(), "handed in", f"source {sender}", detail)
        keep_together(store, sop_uids, sender)
    return failures
