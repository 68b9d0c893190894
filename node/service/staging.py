"""Instances that a command puts straight into the data folder, where the node finds them."""

import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dicom_io.errors import InputError
from dicom_io.files import read_meta
from node.records import audit
from node.records.arrivals import record_arrival
from node.records.outbox import Failure
from node.service.parts import Parts
from node.service.storage import private_files

STAGING = "staging-"  # the start of a folder's name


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


def keep_together(parts: Parts, sop_uids: Mapping[Path, str], sender: str) -> None:
    """In one transaction: the node cannot see that more is to come, and would analyse half a series."""
    began_at = time.time()
    kept = {parts.storage.keep_original(path): sop_uid for path, sop_uid in sop_uids.items()}
    with parts.database.writing() as session:
        for path, sop_uid in kept.items():
            record_arrival(session, path, sop_uid, sender, began_at)


def hand_in(parts: Parts, paths: Sequence[Path], sender: str) -> dict[Path, Failure]:
    """In the name of a source that this machine cannot call as. Gives the files that failed."""
    failures, sop_uids = {}, {}
    with staging_folder(parts.storage.root) as folder:
        for index, path in enumerate(paths):
            try:
                sop_uid = str(read_meta(path).MediaStorageSOPInstanceUID)
                sop_uids[shutil.copyfile(path, folder / str(index))] = sop_uid
            except InputError as error:
                failures[path] = Failure(str(error), passing=False)
        with parts.database.writing() as session:
            detail = f"{len(sop_uids)} instances"
            audit.add(session, audit.command_line_user(), "handed in", f"source {sender}", detail)
        keep_together(parts, sop_uids, sender)
    return failures
