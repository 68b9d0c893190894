"""Settle held inputs. One decision covers all of a study, or of a series, that is held for one cause."""

from collections.abc import Sequence
from datetime import date

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.header import Patient
from dicom_io.identity import Identity
from dicom_io.instances.wrapping import Subject
from node.access.logins import Visitor
from node.review.child import ReviewChild
from node.review.copies import check_patient, make_copy, patient_in, put_in_place, study_for, subject_of
from node.store import audit, patients
from node.store.conflicts import OF_PATIENT
from node.store.duplicates import has_no_number, holders, is_same_image, weigh_sender
from node.store.errors import NotFoundError, StaleError
from node.store.store import Store
from node.store.tables import Input, InputState, Result, Visit


def file_as_known(store: Store, child: ReviewChild, who: Visitor, input_id: int) -> None:
    """They are of the person who has their id, and the device was given wrong details."""
    with store.database.reading() as session:
        first = _held_with(session, input_id)[0]
        stated = child.run(patient_in, store.files.root / first.path)
        known = patients.known_identity(session, stated.patient, first.tag("StudyInstanceUID"))
    if known == Identity():
        raise InputError("No other patient has this id now: file it under a patient.")
    file_held(store, child, who, input_id, subject_of(stated.patient, known), is_known=True)


def file_held(
    store: Store, child: ReviewChild, who: Visitor, input_id: int, subject: Subject, *, is_known: bool = False
) -> None:
    with store.database.reading() as session:
        held = _held_with(session, input_id)
        stated = child.run(patient_in, store.files.root / held[0].path)
        study_uid, day = held[0].tag("StudyInstanceUID"), day_of(held[0])
        check_patient(session, subject, day)
        charted = _charted(session, held, subject)
        new_series = _clashing_series(session, [each for each in held if each.id not in charted])
        owners = {
            Patient(*each)
            for each in session.execute(select(Visit.issuer, Visit.patient_id).filter_by(study_uid=study_uid))
        }
        is_same_id = stated.patient == subject.patient
        # A study in which the person has a visit is theirs, whatever name these images came with.
        stays = is_same_id and (
            owners == {subject.patient}
            or (not owners and (is_known or stated.identity.may_be_mended_to(subject.identity)))
        )
        study = None if stays else study_for(session, subject, day, study_uid)
        reuses_uid = session.scalar(
            select(Input.id)
            .where(Input.sop_uid.in_([each.sop_uid for each in held]), Input.result_id.is_not(None))
            .limit(1)
        )
        needs_no_copy = (
            stays
            and stated == subject
            and not (reuses_uid or new_series)
            and (held[0].hold_key or "").startswith(OF_PATIENT)
            and not patients.in_conflict(session, subject.patient, study_uid, patients.identity_of(held[0]))
        )
    copies = [
        make_copy(
            store, child, each.id, store.files.root / each.path, subject, study, new_series.get(each.id, "")
        )
        for each in held
        if each.id not in charted and not needs_no_copy
    ]
    with store.database.writing() as session:
        for each in [_held(session, each.id) for each in held]:
            if original_id := charted.get(each.id):
                _set_aside(session, who, each, f"its pixels are those of input {original_id}")
                weigh_sender(session, session.get_one(Input, original_id), each.sender, store.config.profiles)
            elif needs_no_copy:
                patients.readmit(session, each)
                audit.add(session, who.name, "released", f"input {each.id}")
        put_in_place(session, who, copies)


def discard_held(session: Session, who: Visitor, input_id: int) -> None:
    """Their files stay."""
    for each in _held_with(session, input_id):
        _set_aside(session, who, each)


def _charted(session: Session, held: Sequence[Input], subject: Subject) -> dict[int, int]:
    """For each that the patient has already, that input's id. A new series needs all its frames."""
    charted, of_other_series = {}, set()
    for each in held:
        own, other = holders(session, each.pixels_digest, subject.patient, subject.identity)
        if other:
            raise InputError(
                f"Input {other.id} has these pixels under another patient: reject or move that first."
            )
        for earlier in own:
            assert earlier.result
            if is_same_image(earlier, each.image_digest):
                charted[each.id] = earlier.id
                if earlier.result.key not in (earlier.sop_uid, each.tag("SeriesInstanceUID")):
                    of_other_series.add(each.id)
            elif earlier.result.key == earlier.sop_uid and not has_no_number(earlier.result):
                raise InputError(
                    f"Input {earlier.id} has these pixels with another tooth or spacing: reject that first."
                )
    growing = {each.tag("SeriesInstanceUID") for each in held if each.id not in charted}
    needed = {each.id for each in held if each.tag("SeriesInstanceUID") in growing} & of_other_series
    return {input_id: original for input_id, original in charted.items() if input_id not in needed}


def _clashing_series(session: Session, held: Sequence[Input]) -> dict[int, str]:
    """A nonce for a new UID, for each B-scan of a series that has come before: it would be there twice."""
    series = {each.id: each.tag("SeriesInstanceUID") for each in held}
    repeats = Input.sop_uid.in_({each.sop_uid for each in held}) | Input.pixels_digest.in_(
        {each.pixels_digest for each in held} - {None}
    )
    clashing = set(
        session.scalars(select(Result.key).join(Input).where(Result.key.in_(set(series.values())), repeats))
    )
    return {input_id: f"input {held[0].id}" for input_id, uid in series.items() if uid in clashing}


def day_of(received: Input) -> str:
    try:
        return date.fromisoformat(received.tag("StudyDate")).isoformat()
    except ValueError:
        return ""


def _set_aside(session: Session, who: Visitor, held: Input, detail: str = "") -> None:
    held.state, held.reason, held.hold_key = InputState.DISCARDED, None, None
    audit.add(session, who.name, "discarded", f"input {held.id}", detail)


def _held_with(session: Session, input_id: int) -> Sequence[Input]:
    first = _held(session, input_id)
    together = select(Input).where(Input.hold_key == first.hold_key).order_by(Input.id)
    return session.scalars(together).all() if first.hold_key else [first]


def _held(session: Session, input_id: int) -> Input:
    if (received := session.get(Input, input_id)) is None:
        raise NotFoundError("There is no such input.")
    if received.state is not InputState.HELD:
        raise StaleError("This input is no longer held.")
    return received
