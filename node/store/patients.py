"""Who has each id. A record follows the images that stand under it, so a misfiled one leaves no trace."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from functools import reduce

from anyascii import anyascii
from sqlalchemy import ColumnElement, Select, func, or_, select
from sqlalchemy.orm import Session, undefer

from dicom_io.errors import InputError
from dicom_io.header import Patient, readable_name
from dicom_io.identity import Identity, identity_in_tags
from dicom_io.reading.tags import is_colour_photo
from node.store.queue import Job, enqueue
from node.store.tables import WITHDRAWN, Input, InputState, PatientRecord, Result, ResultState, Visit
from pipelines.findings import Status

# With "=", SQLite would start from the index on the state, and read every input.
_IS_ACCEPTED = Input.state.not_in([each for each in InputState if each is not InputState.ACCEPTED])
# One that is being analysed again will stand.
STANDS = _IS_ACCEPTED & (Result.status.is_distinct_from(WITHDRAWN) | (Result.state != ResultState.DONE))


def patient_of(visit: Visit) -> Patient:
    return Patient(visit.issuer, visit.patient_id)


def stated_identity(received: Input) -> Identity:
    return identity_in_tags(received.tags or {})


def mended_identity(received: Input) -> Identity | None:
    return Identity(**received.mended_details) if received.mended_details else None


def identity_of(received: Input) -> Identity:
    return mended_identity(received) or stated_identity(received)


def ids_of(session: Session, patient: Patient) -> list[Patient]:
    """All the ids of the person who has this one. The first is the one that the others were merged into."""
    record = _record(session, patient) if patient.id else None
    return (
        [Patient(each.issuer, each.patient_id) for each in _group(session, record)] if record else [patient]
    )


def visits_of(session: Session, patient: Patient, study_uid: str = "") -> ColumnElement[bool]:
    """A study without a patient id stands alone."""
    ids = [(Visit.patient_id == each.id) & (Visit.issuer == each.issuer) for each in ids_of(session, patient)]
    return or_(*ids) if patient.id else ids[0] & (Visit.study_uid == study_uid)


def known_identity(
    session: Session, patient: Patient, study_uid: str = "", ignored: Collection[int] = ()
) -> Identity:
    """From the images that stand, but for `ignored` results'. What is not ours, as a CT, has no say."""
    firsts = select(func.min(Input.id)).join(Result).join(Visit).group_by(Result.id)
    firsts = firsts.where(visits_of(session, patient, study_uid), STANDS, Result.id.not_in(ignored))
    inputs = (
        select(Input, Result.status).join(Result).where(Input.id.in_(firsts)).options(undefer(Input.tags))
    )
    identities = (
        identity_of(each)
        for each, status in session.execute(inputs.order_by(Input.id))
        if status != Status.SKIPPED or is_colour_photo(each.tags or {})
    )
    return reduce(Identity.completed_by, dict.fromkeys(identities), Identity())


def person_in(session: Session, result: Result) -> Identity:
    """With all that is known of them."""
    known = known_identity(session, patient_of(result.visit), result.visit.study_uid)
    return _completed(identity_of(result.inputs[0]), known)


def in_conflict(session: Session, patient: Patient, study_uid: str, identity: Identity) -> Identity | None:
    """Whoever else has this id."""
    record = _record(session, patient, study_uid)
    if not record or identity.conflicts(Identity(**record.details)):  # their images may all have gone since
        known = known_identity(session, patient, study_uid)
        if identity.conflicts(known):
            return known
    # Older versions let a second person's visit in under one id.
    sibling = session.scalar(_standing_in(patient, study_uid).order_by(Input.id.desc()).limit(1))
    is_ours = sibling and sibling.result and sibling.result.review
    return identity_of(sibling) if sibling and is_ours and identity.conflicts(identity_of(sibling)) else None


def mended_already(session: Session, patient: Patient, study_uid: str, identity: Identity) -> Identity | None:
    """A device goes on with the details that it was given, so their mending holds for the whole study."""
    mended = (
        _standing_in(patient, study_uid).where(Input.mended_details.is_not(None)).options(undefer(Input.tags))
    )
    return next(
        (identity_of(each) for each in session.scalars(mended) if stated_identity(each) == identity), None
    )


def enrol(session: Session, received: Input, visit: Visit, identity: Identity) -> None:
    """Add what an image says of its patient, which must be in no conflict."""
    record = _current_record(session, visit, identity)
    known = Identity(**record.details)
    if record.is_mended and known.confirms(identity):
        received.mended_details = asdict(known := known.completed_by(identity))
    _describe(record, [visit], known.completed_by(identity))


def label(visit: Visit, identity: Identity) -> None:
    """For a visit that has none of our images yet."""
    if not (visit.patient_name or visit.birth_date):
        _describe(None, [visit], identity)


def refresh(session: Session, visit: Visit) -> None:
    """The record and the visits of its patient, once their images or those images' details have changed."""
    patient = patient_of(visit)
    known = known_identity(session, patient, visit.study_uid)
    has_no_say = func.coalesce(Result.status, "").in_((Status.SKIPPED, WITHDRAWN))
    inputs = select(Input).join(Result).where(_IS_ACCEPTED).order_by(has_no_say, Input.id).limit(1)
    for each in session.scalars(select(Visit).where(visits_of(session, patient, visit.study_uid))).all():
        first = session.scalar(inputs.where(Result.visit_id == each.id))
        _describe(None, [each], _completed(identity_of(first), known) if first else Identity())
    if record := _record(session, patient, visit.study_uid):
        for member in _group(session, record):
            _start_again(session, member, known)


def mend(session: Session, visit: Visit, old: Identity, new: Identity) -> list[Result]:
    """Give each of the person's images the `new` details. Gives their results, whose objects are reissued."""
    of_person = visits_of(session, patient_of(visit), visit.study_uid)
    inputs = select(Input).join(Result).join(Visit).where(of_person, _IS_ACCEPTED)
    own = [
        each
        for each in session.scalars(inputs.options(undefer(Input.tags)))
        if not old.conflicts(identity_of(each))
    ]
    for each in own:
        each.mended_details = asdict(new)
    results = list(dict.fromkeys(each.result for each in own if each.result))
    group = _group(session, _current_record(session, visit, old))
    refresh(session, visit)
    for record in group:  # unless these were the details of somebody else's image under their id
        record.is_mended |= new.confirms(Identity(**record.details))
    for result in results:
        enqueue(session, Job.REISSUE, result.id)
    _look_again(session, patient_of(visit))
    return results


def merge(session: Session, visit: Visit, kept: Patient) -> None:
    """The person of this visit is the one who has the `kept` id."""
    other = session.scalar(
        select(Visit).join(Result).join(Input).where(visits_of(session, kept), STANDS).limit(1)
    )
    if not visit.patient_id or other is None:
        raise InputError("Both ids need a result here. For an id that was mistyped, use Wrong patient.")
    if patient_of(visit) in ids_of(session, kept):
        raise InputError("These are one patient already.")
    one, two = (known_identity(session, patient_of(each)) for each in (visit, other))
    if not one.confirms(two):
        raise InputError(
            f"Nothing shows that these are one person: {one}; and {two}. Mend their details first."
        )
    head = _group(session, _current_record(session, other, two))[0]
    for record in _group(session, _current_record(session, visit, one)):
        record.merged_into_id = head.id
    session.flush()
    for record in _group(session, head):
        record.details = asdict(two.completed_by(one))
    _look_again(session, kept)


def separate(session: Session, visit: Visit) -> None:
    """This visit's id is a patient of its own again."""
    if (
        not (record := _record(session, patient_of(visit), visit.study_uid))
        or len(group := _group(session, record)) < 2
    ):
        raise InputError("This id has not been merged with another.")
    _leave_group(session, record)
    for each in group:
        each.details = asdict(known_identity(session, Patient(each.issuer, each.patient_id)))


def searchable(words: str) -> str:
    """A search finds Müller by "muller"."""
    return anyascii(words).lower()


def _completed(own: Identity, known: Identity) -> Identity:
    return own if own.conflicts(known) else known.completed_by(own)


def _standing_in(patient: Patient, study_uid: str) -> Select[Input]:
    visit = (Visit.patient_id == patient.id, Visit.issuer == patient.issuer, Visit.study_uid == study_uid)
    return select(Input).join(Result).join(Visit).where(*visit, STANDS)


def _record(session: Session, patient: Patient, study_uid: str = "") -> PatientRecord | None:
    return session.scalar(select(PatientRecord).filter_by(**_key(patient, study_uid)))


def _key(patient: Patient, study_uid: str) -> dict[str, str]:
    return {"patient_id": patient.id, "issuer": patient.issuer, "study_uid": "" if patient.id else study_uid}


def _current_record(session: Session, visit: Visit, identity: Identity) -> PatientRecord:
    patient = patient_of(visit)
    record = _record(session, patient, visit.study_uid)
    if not record or identity.conflicts(Identity(**record.details)):
        session.add(record := record or PatientRecord(**_key(patient, visit.study_uid), details={}))
        _start_again(session, record, known_identity(session, patient, visit.study_uid))
    return record


def _start_again(session: Session, record: PatientRecord, known: Identity) -> None:
    record.details = asdict(known)
    if known == Identity():  # the id is free for whoever it belongs to
        record.is_mended = False
        _leave_group(session, record)


def _group(session: Session, record: PatientRecord) -> Sequence[PatientRecord]:
    head_id = record.merged_into_id or record.id
    members = select(PatientRecord).where(
        (PatientRecord.id == head_id) | (PatientRecord.merged_into_id == head_id)
    )
    return sorted(session.scalars(members), key=lambda each: (each.id != head_id, each.id))


def _leave_group(session: Session, record: PatientRecord) -> None:
    others = [each for each in _group(session, record) if each is not record]
    record.merged_into_id = None
    for each in others:
        each.merged_into_id = None if each is others[0] else others[0].id
    session.flush()


def _describe(record: PatientRecord | None, visits: Sequence[Visit], identity: Identity) -> None:
    if record:
        record.details = asdict(identity)
    for visit in visits:
        visit.patient_name, visit.birth_date = readable_name(identity.name), identity.birth_date
        visit.search_text = searchable(
            f"{visit.patient_id} {visit.patient_name} {visit.birth_date} {visit.taken_on}"
        )


def _look_again(session: Session, patient: Patient) -> None:
    """At the images that are held under any of the person's ids."""
    held = (
        Input.state == InputState.HELD,
        Input.patient_id.in_([each.id for each in ids_of(session, patient)]),
    )
    for each in session.scalars(select(Input).where(*held).order_by(Input.id)).all():
        readmit(session, each)


def readmit(session: Session, received: Input) -> None:
    received.state, received.reason, received.hold_key = InputState.RECEIVED, None, None
    enqueue(session, Job.ADMIT, received.id)
