"""Copies of images under another patient or UID, and the study that an image joins."""

import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from dicom_io.errors import InputError, reading
from dicom_io.header import Patient
from dicom_io.identity import Identity
from dicom_io.instances.refiling import STUDY_KEYWORDS, Study, read_subject, refile
from dicom_io.instances.wrapping import Subject, study_of_the_day
from dicom_io.reading.files import read_dataset
from dicom_io.uids import derive_uid
from node.access.logins import Visitor
from node.review.child import ReviewChild
from node.store import audit
from node.store.arrivals import record_arrival
from node.store.outbox import cancel_unsent
from node.store.patients import STANDS, known_identity
from node.store.store import Store
from node.store.tables import Delivery, Input, InputState, Result, Visit


@dataclass(frozen=True)
class Copy:
    input_id: int
    path: Path
    sop_uid: str


def patient_in(path: Path) -> Subject:
    with reading("The DICOM header"):
        return read_subject(read_dataset(path))


def check_patient(session: Session, subject: Subject, day: str = "", leaving: Collection[int] = ()) -> None:
    """A mistyped id is most often someone else's. The results that are `leaving` it do not count."""
    if subject.identity.conflicts(known := known_identity(session, subject.patient, ignored=leaving)):
        raise InputError(
            f"The id {subject.id} is that of {known}, and not of {subject.identity}. Check the id. "
            "If it is right, mend that patient's details on one of their visits first."
        )
    check_born_before(subject, day)


def check_born_before(subject: Subject, day: str) -> None:
    if subject.birth_date and day and day < str(subject.birth_date):
        raise InputError(f"It was taken on {day}, before the birth date {subject.birth_date}: check both.")


def study_for(
    session: Session, subject: Subject, day: str, old_uid: str = "", leaving: Collection[int] = ()
) -> Study:
    """The person's visit of that day. One that a misfiled image left keeps the wrong name in the PACS."""
    standing = (
        select(Input).join(Result).join(Visit).where(STANDS, Result.id.not_in(leaving)).order_by(Input.id)
    )
    own_id = (Visit.patient_id == subject.id, Visit.issuer == subject.issuer)
    visits = session.scalars(select(Visit).where(*own_id))
    spoilt = {
        each.study_uid
        for each in visits
        if subject.identity.conflicts(Identity(each.patient_name, each.birth_date))
    }
    of_day = standing.where(*own_id, Visit.taken_on == day, Visit.study_uid.not_in(spoilt))
    first = session.scalar(of_day.limit(1)) if day else None
    if first and first.result and first.result.visit.study_uid:
        stated = {each: values[0] for each in STUDY_KEYWORDS if (values := (first.tags or {}).get(each))}
        return Study(first.result.visit.study_uid, stated)
    dated = replace(subject, taken_on=date.fromisoformat(day) if day else None)
    usual = study_of_the_day(dated) or derive_uid("refiled", old_uid, subject.patient)
    misfiled = (Input.state == InputState.REFILED) | Result.id.in_(leaving)
    spoilt |= set(session.scalars(select(Visit.study_uid).join(Result).join(Input).where(*own_id, misfiled)))
    candidates = (derive_uid(usual, number) if number else usual for number in count())
    return Study(next(each for each in candidates if each not in spoilt))


def make_copy(
    store: Store,
    child: ReviewChild,
    input_id: int,
    path: Path,
    subject: Subject,
    study: Study | None,
    series_nonce: str = "",
) -> Copy:
    target = store.files.incoming / (nonce := uuid.uuid4().hex)
    try:
        sop_uid = child.run(refile, path, target, subject, nonce, study, series_nonce)
        return Copy(input_id, store.files.keep_original(target), sop_uid)
    finally:
        target.unlink(missing_ok=True)


def put_in_place(session: Session, who: Visitor, copies: Sequence[Copy]) -> list[int]:
    """Gives the new inputs' ids. The old ones are never sent again, even to an archive that lacks them."""
    new_ids = []
    for copy in copies:
        old = session.get_one(Input, copy.input_id)
        duplicates = select(Input).where(
            Input.pixels_digest == old.pixels_digest, Input.state == InputState.DUPLICATE
        )
        for each in (old, *(session.scalars(duplicates) if old.result_id else ())):
            each.state, each.reason, each.hold_key = InputState.REFILED, None, None
            cancel_unsent(session, Delivery.input_id == each.id)
            session.execute(
                update(Delivery).filter_by(input_id=each.id).values(ask_at=None, transaction_uid=None)
            )
        new = record_arrival(session, copy.path, copy.sop_uid, old.sender, time.time(), user=who.name)
        new.later_sender = old.later_sender
        audit.add(session, who.name, "refiled", f"input {old.id}", f"as input {new.id}")
        new_ids.append(new.id)
    return new_ids


def subject_of(patient: Patient, identity: Identity) -> Subject:
    born = date.fromisoformat(identity.birth_date) if identity.birth_date else None
    return Subject(
        patient.id, identity.name, born, identity.species.removeprefix("human"), issuer=patient.issuer
    )
