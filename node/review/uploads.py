"""Files dropped on the worklist. They take the same way as those that a device sends."""

import shutil
import time
import uuid
from pathlib import Path
from typing import BinaryIO

from pydicom.misc import is_dicom
from sqlalchemy import select

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.header import read_patient
from dicom_io.instances.refiling import Study, join_study, refile
from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.reading.files import read_dataset
from dicom_io.reading.fingerprint import fingerprint
from dicom_io.reading.rasters import read_raster
from node.access.logins import Visitor
from node.config.site_file import Config
from node.review.child import ReviewChild
from node.review.copies import check_patient, study_for
from node.store.arrivals import record_arrival
from node.store.database import Database
from node.store.duplicates import same_pixels
from node.store.store import Store
from node.store.tables import Input
from pipelines.images import Photo

UPLOAD_SENDER = "UPLOAD"


def devices(config: Config) -> dict[str, str]:
    """The senders that a profile goes by, with its name. A file has no sender, so a person must say which."""
    return {each.sender.strip(): each.name for each in reversed(config.profiles) if each.sender}


def upload(
    store: Store,
    child: ReviewChild,
    who: Visitor,
    file: BinaryIO,
    subject: Subject | None,
    sender: str | None,
    number: int,
) -> int:
    """Gives the input's id."""
    if (known := devices(store.config)) and sender not in (*known, UPLOAD_SENDER):
        raise InputError(f"Say which device took it: one of {', '.join(sorted({*known, UPLOAD_SENDER}))}.")
    study = None
    if subject:
        with store.database.reading() as session:
            check_patient(session, subject, day := str(subject.taken_on or ""))
            study = study_for(session, subject, day)
    path = store.files.incoming / uuid.uuid4().hex
    try:
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        sop_uid, digest = child.run(_make_dicom, path, subject, study, number)
        if _was_here_before(store.database, sop_uid, digest):  # it would be dropped as a resend
            sop_uid = child.run(refile, path, path, None, path.name)
        kept = store.files.keep_original(path)
    finally:
        path.unlink(missing_ok=True)
    with store.database.writing() as session:
        title = sender if sender in known else UPLOAD_SENDER
        received = record_arrival(session, kept, sop_uid, title, time.time(), user=who.name)
    return received.id


def _was_here_before(database: Database, sop_uid: str, digest: str | None) -> bool:
    """Whether it was rejected or moved. A second copy of a photo that stands would count twice."""
    with database.reading() as session:
        if digest and (standing := session.scalar(same_pixels(digest).limit(1))):
            raise InputError(
                f"It is here already, as result {standing.result_id}: correct, move or reject that."
            )
        earlier = select(Input.id).where(Input.sop_uid == sop_uid, Input.pixels_digest == digest).limit(1)
        return bool(digest and session.scalar(earlier))


def _make_dicom(
    path: Path, subject: Subject | None, study: Study | None, number: int
) -> tuple[str, str | None]:
    """Gives its UID, and the digest of its pixels."""
    if not (was_dicom := is_dicom(path)):
        _wrap_photo(path, subject, study, number)
    with reading("The DICOM header"):
        source = read_dataset(path)
        if was_dicom and subject and (subject.tooth or read_patient(source).id != subject.id):
            raise InputError(
                f"This DICOM file has its own header, with the patient id '{read_patient(source).id}': "
                "add it with the form left empty."
            )
        return text(source, "SOPInstanceUID"), fingerprint(source).pixels


def _wrap_photo(path: Path, subject: Subject | None, study: Study | None, number: int) -> None:
    if subject is None or subject.taken_on is None or study is None:
        raise InputError(
            "This file is not DICOM, so it needs the patient's id and name, and the day it was taken."
        )
    photo = read_raster([path], declared_oct=False)
    if not isinstance(photo, Photo):
        raise InputError("This is not a single colour photo. OCT can be uploaded only as DICOM.")
    join_study(dataset := wrap(photo, subject, instance_number=number), study)
    dataset.save_as(path, enforce_file_format=True)
