"""The parts of a STOW-RS request, each written to the disk as it arrives."""

import errno
import time
import uuid
from pathlib import Path
from typing import BinaryIO

from python_multipart.multipart import MultipartParser

from dicom_io.errors import InputError
from dicom_io.messages.commitment import Instance
from dicom_io.reading.files import read_meta, read_study_uid
from node.network import guards
from node.receive.transfers import STORAGE_CLASSES, Transfer
from node.store.store import Store

MAX_PARTS = 10_000

# Failure reasons: PS3.18 table I.2-2.
CANNOT_UNDERSTAND = 0xC000
_PROCESSING_FAILURE, _CLASS_NOT_SUPPORTED, _SYNTAX_NOT_SUPPORTED = 0x0110, 0x0122, 0xC122


class TooLargeError(Exception):
    pass


class Upload:
    def __init__(self, store: Store, transfer: Transfer, boundary: bytes, study_uid: str | None) -> None:
        self._store, self._transfer, self._study_uid = store, transfer, study_uid
        self._file: BinaryIO | None = None
        self.outcomes: list[tuple[Instance, int]] = []  # 0 or a failure reason
        self.other_failures: list[int] = []  # of what named no instance
        self.is_complete = False
        self._parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_part_data": self._add_to_part,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def write(self, chunk: bytes) -> None:
        self._parser.write(chunk)

    def discard_partial(self) -> None:
        if file := self._file:
            self._file = None
            Path(file.name).unlink(missing_ok=True)
            file.close()

    def _begin_part(self) -> None:
        if len(self.outcomes) + len(self.other_failures) >= MAX_PARTS:
            raise TooLargeError(f"it has more than {MAX_PARTS} parts.")
        self._transfer.began_at = time.time()
        self._file = (self._store.files.incoming / f"{uuid.uuid4()}.dcm").open("wb")

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        assert self._file
        if self._file.tell() + end - start > guards.MAX_INSTANCE_BYTES:
            raise TooLargeError(
                f"its instance is over the limit of {guards.MAX_INSTANCE_BYTES // 2**20} MiB."
            )
        if not self._transfer.has_room_for(end - start, self._store.files):
            raise OSError(errno.ENOSPC, "The data folder's disk is nearly full")
        self._file.write(memoryview(data)[start:end])

    def _end_part(self) -> None:
        assert self._file
        self._file.close()
        try:
            self._keep(Path(self._file.name))
        except InputError:
            self.other_failures.append(CANNOT_UNDERSTAND)
        self.discard_partial()
        self._transfer.began_at = None

    def _keep(self, path: Path) -> None:
        meta = read_meta(path)
        instance = Instance(meta.MediaStorageSOPClassUID, str(meta.MediaStorageSOPInstanceUID))
        if instance.sop_class not in STORAGE_CLASSES:
            outcome = _CLASS_NOT_SUPPORTED
        elif not meta.TransferSyntaxUID.is_transfer_syntax:
            outcome = _SYNTAX_NOT_SUPPORTED
        elif self._study_uid and self._study_uid != read_study_uid(path):
            outcome = _PROCESSING_FAILURE
        else:
            outcome = self._transfer.keep(self._store, path, instance.sop_uid)
        self.outcomes.append((instance, outcome))

    def _end(self) -> None:
        self.is_complete = True
