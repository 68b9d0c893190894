"""A reviewer's revision of a result: analysed in the light that they name, signed, reissued or withdrawn."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dicom_io.errors import InputError
from dicom_io.identity import Identity
from dicom_io.writing.outputs import RevisionStamp, Signature
from node.config.profiles import Profile
from node.results.file_names import PREVIEW
from node.results.loading import load_scan
from node.results.record import NoResult, ScanRecord, Stored
from node.results.scan import analyse_scan, without_result
from node.results.writing import write_reissued, write_signed
from pipelines.findings import Status
from pipelines.images import Light

WITHDRAWN = "WITHDRAWN: disregard every earlier value of this result."


def analyse_in_light(
    light: Light,
    paths: Sequence[Path],
    profile: Profile,
    mended: Identity | None,
    revision: RevisionStamp,
    previous: Stored[ScanRecord] | None,
    folder: Path,
) -> ScanRecord:
    """It runs a network. A photo that was skipped has no `previous` revision."""
    scan = load_scan(paths, profile, said_light=light, mended=mended)
    made = scan if isinstance(scan, NoResult) else analyse_scan(scan, revision, folder, previous).result
    if isinstance(made, NoResult):
        raise InputError(made.reason)
    return made


def sign(signature: Signature, previous: Stored[ScanRecord], folder: Path) -> ScanRecord:
    """Nothing is analysed again, so the values signed are the values shown."""
    revision = previous.record.revision.following(signatures=(signature,))
    return write_signed(replace(previous.record, revision=revision, dicom_files={}), previous, folder)


def reissue_scan(mended: Identity, previous: Stored[ScanRecord], folder: Path) -> ScanRecord:
    """Only the patient's details change, so its corrections and its signature stand."""
    old = previous.record
    revision = replace(old.revision, number=old.revision.number + 1)
    record = replace(old, revision=revision, header=mended.put_in(old.header), dicom_files={})
    return write_reissued(record, mended, previous, folder)


def withdraw(reason: str, previous: Stored[ScanRecord], folder: Path) -> ScanRecord:
    revision = previous.record.revision.following(withdrawal=reason)
    record = without_result(NoResult(Status.NOT_MEASURED, WITHDRAWN), folder, previous, revision).result
    assert isinstance(record, ScanRecord)
    if (previous.folder / PREVIEW).exists():
        shutil.copyfile(previous.folder / PREVIEW, folder / PREVIEW)
    return record
