"""A reviewer's revision of a result: corrected, signed or withdrawn."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dicom_io.errors import InputError
from dicom_io.writing.outputs import RevisionStamp, Signature
from node.config.profiles import Profile
from node.results.loading import load_scan
from node.results.record import PREVIEW, Corrections, NoResult, ScanRecord, Stored
from node.results.scan import analyse_scan, without_result
from node.results.writing import write_signed
from pipelines.findings import Status
from pipelines.images import Light

WITHDRAWN = "WITHDRAWN: disregard every earlier value of this result."


def correct(
    paths: Sequence[Path],
    profile: Profile,
    corrections: Corrections,
    revision: RevisionStamp,
    folder: Path,
    previous: Stored[ScanRecord] | None,
    said_light: Light | None = None,
) -> ScanRecord:
    """A photo that was skipped has no `previous` revision."""
    scan = load_scan(paths, profile, corrections, said_light=said_light)
    made = (
        scan
        if isinstance(scan, NoResult)
        else analyse_scan(scan, corrections, revision, folder, previous).result
    )
    if isinstance(made, NoResult):
        raise InputError(made.reason)
    return made


def sign(signature: Signature, folder: Path, previous: Stored[ScanRecord]) -> ScanRecord:
    """Nothing is analysed again, so the values signed are the values shown."""
    revision = previous.record.revision.following(signatures=(signature,))
    return write_signed(replace(previous.record, revision=revision, dicom_files={}), previous, folder)


def withdraw(reason: str, folder: Path, previous: Stored[ScanRecord]) -> ScanRecord:
    revision = previous.record.revision.following(withdrawal=reason)
    record = without_result(NoResult(Status.NOT_MEASURED, WITHDRAWN), folder, previous, revision).result
    assert isinstance(record, ScanRecord)
    if (previous.folder / PREVIEW).exists():
        shutil.copyfile(previous.folder / PREVIEW, folder / PREVIEW)
    return record
