"""File a scan under another patient, and settle an input that is held."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.errors import InputError, reading
from dicom_io.header import Patient
from dicom_io.instances.refiling import read_subject, refile
from dicom_io.instances.wrapping import Subject
from dicom_io.reading.files import read_dataset, read_study_uid
from node.access.logins import Visitor
from node.review.cases import Case
from node.review.child import ReviewChild
from node.review.decisions import changing, withdrawal
from node.store import audit
from node.store.arrivals import record_arrival
from node.store.errors import NotFoundError, StaleError
from node.store.intake import under_another_patient
from node.store.outbox import cancel_unsent
from node.store.revisions import WITHDRAWN
from node.store.store import Store
from node.store.tables import Delivery, Input, InputState, Result, ResultKind, Review, Visit

_WRONG_PATIENT = "The scan was filed under the wrong patient."


@dataclass(frozen=True)
class _Copy:
    input_id: int
    path: Path
    sop_uid: str


def refile_results(
    store: Store, child: ReviewChild, who: Visitor, cases: Sequence[Case], subject: Subject
) -> None:
    """Each is withdrawn in the transaction that records its copy, so it never has two patients, or none."""
    with store.database.reading() as session:
        visits = (session.get_one(Result, case.result_id).visit for case in cases)
        # Under the same id it is the birth date itself that is being mended, perhaps in several visits.
        if any((visit.issuer, visit.patient_id) != (subject.issuer, subject.id) for visit in visits):
            check_patient(session, subject)
    for case, files in [(case, case.files) for case in cases]:
        copies = [_copy(store, child, *each, subject, must_differ=True) for each in files.items()]
        make = withdrawal(child, case, _WRONG_PATIENT) if case.stands else None
        with changing(store, who, case, "refiled", make) as (session, result):
            result.status, result.reason = WITHDRAWN, None
            if result.review is Review.UNSURE:
                result.review = None
            _put_in_place(session, who, copies)


def refile_held(store: Store, child: ReviewChild, who: Visitor, input_id: int, subject: Subject) -> None:
    with store.database.reading() as session:
        held, patient = _held(session, input_id), Patient(subject.issuer, subject.id)
        path = store.files.root / held.path
        check_patient(session, subject)
        if other := under_another_patient(session, held.pixels_digest, patient):
            raise InputError(
                f"Input {other.id} has these pixels under another patient: reject or move that first."
            )
        owners = select(Visit.issuer, Visit.patient_id).where(Visit.study_uid == read_study_uid(path))
        is_in_wrong_study = any(Patient(*each) != patient for each in session.execute(owners))
    copy = _copy(store, child, input_id, path, subject, is_in_wrong_study=is_in_wrong_study)
    with store.database.writing() as session:
        _held(session, input_id)
        _put_in_place(session, who, [copy])


def discard_held(session: Session, who: Visitor, input_id: int) -> None:
    """Its file stays."""
    held = _held(session, input_id)
    held.state, held.reason = InputState.DISCARDED, None
    audit.add(session, who.name, "discarded", f"input {input_id}")


def patient_in(path: Path) -> Subject:
    with reading("The DICOM header"):
        return read_subject(read_dataset(path))


def check_patient(session: Session, subject: Subject) -> None:
    """A mistyped id is most often someone else's, and their birth date gives it away."""
    others = (
        Visit.patient_id == subject.id,
        Visit.issuer == subject.issuer,
        Visit.birth_date.not_in(("", str(subject.birth_date or ""))),
        Result.kind == ResultKind.SCAN,
        Result.status.is_distinct_from(WITHDRAWN),
    )
    if visit := session.scalar(select(Visit).join(Result).where(*others).limit(1)):
        raise InputError(
            f"The id {subject.id} is that of {visit.patient_name or 'a patient'}, born {visit.birth_date}: "
            "check the id and the birth date."
        )


def _copy(
    store: Store,
    child: ReviewChild,
    input_id: int,
    path: Path,
    subject: Subject,
    *,
    must_differ: bool = False,
    is_in_wrong_study: bool = False,
) -> _Copy:
    files, nonce = store.files, uuid.uuid4().hex
    target = files.incoming / nonce
    try:
        sop_uid, differs = child.run(refile, path, target, subject, nonce, is_in_wrong_study)
        if must_differ and not differs:
            raise InputError("It is filed under this patient already.")
        return _Copy(input_id, files.keep_original(target), sop_uid)
    finally:
        target.unlink(missing_ok=True)


def _put_in_place(session: Session, who: Visitor, copies: Sequence[_Copy]) -> None:
    for copy in copies:
        old = session.get_one(Input, copy.input_id)
        old.state, old.reason = InputState.REFILED, None
        cancel_unsent(session, Delivery.input_id == old.id)
        new = record_arrival(session, copy.path, copy.sop_uid, old.sender, time.time(), user=who.name)
        audit.add(session, who.name, "refiled", f"input {old.id}", f"as input {new.id}")


def _held(session: Session, input_id: int) -> Input:
    if (received := session.get(Input, input_id)) is None:
        raise NotFoundError("There is no such input.")
    if received.state is not InputState.HELD:
        raise StaleError("This input is no longer held.")
    return received
