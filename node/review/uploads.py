"""Files dropped on the worklist. They take the same way as those that a device sends."""

import shutil
import time
import uuid
from pathlib import Path
from typing import BinaryIO

from pydicom.misc import is_dicom

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.files import read_dataset
from dicom_io.header import read_patient
from dicom_io.rasters import read_raster
from dicom_io.wrapping import Subject, wrap
from node.access.logins import Visitor
from node.records.arrivals import record_arrival
from node.review.desk import Desk
from node.review.refiling import check_patient
from node.settings import Site
from pipelines.images import Photo

UPLOAD_SENDER = "UPLOAD"


def devices(site: Site) -> dict[str, str]:
    """The senders that a profile goes by, with its name. A file has no sender, so a person must say which."""
    return {each.sender.strip(): each.name for each in reversed(site.profiles) if each.sender}


def upload(
    desk: Desk, who: Visitor, file: BinaryIO, subject: Subject | None, sender: str | None, number: int
) -> int:
    """Gives the input's id."""
    parts = desk.parts
    if (known := devices(parts.site)) and sender not in (*known, UPLOAD_SENDER):
        raise InputError(f"Say which device took it: one of {', '.join(sorted({*known, UPLOAD_SENDER}))}.")
    if subject:
        with parts.database.reading() as session:
            check_patient(session, subject)
    path = parts.storage.incoming / uuid.uuid4().hex
    try:
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        sop_uid = desk.run(_make_dicom, path, subject, number)
        kept = parts.storage.keep_original(path)
    finally:
        path.unlink(missing_ok=True)
    with parts.database.writing() as session:
        title = sender if sender in known else UPLOAD_SENDER
        received = record_arrival(session, kept, sop_uid, title, time.time(), user=who.name)
    parts.changed.set()
    return received.id


def _make_dicom(path: Path, subject: Subject | None, number: int) -> str:
    if is_dicom(path):
        with reading("The DICOM header"):
            source = read_dataset(path)
            if subject and (own := read_patient(source).id) != subject.id:
                raise InputError(
                    f"This DICOM file names the patient id '{own}': upload it without a patient."
                )
            return text(source, "SOPInstanceUID")
    if subject is None or subject.taken_on is None:
        raise InputError(
            "This file is not DICOM, so it needs the patient's id and name, and the day it was taken."
        )
    photo = read_raster([path], declared_oct=False)
    if not isinstance(photo, Photo):
        raise InputError("This is not a single colour photo. OCT can be uploaded only as DICOM.")
    dataset = wrap(photo, subject, instance_number=number)
    dataset.save_as(path, enforce_file_format=True)
    return text(dataset, "SOPInstanceUID")
