"""Why an input has to wait for a person."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.header import Patient
from dicom_io.identity import Identity
from dicom_io.kinds import Kind
from dicom_io.uids import derive_uuid
from node.results.inspection import Inspection
from node.store.duplicates import has_no_number, is_same_image
from node.store.patients import identity_of, in_conflict, patient_of
from node.store.tables import Input, InputState, Result

OF_PATIENT = "patient "  # starts the key of a hold that asks whose the images are


class Conflict(NamedTuple):
    reason: str
    key: str | None  # shared by the inputs that one decision settles


def find_conflict(
    session: Session,
    received: Input,
    inspection: Inspection,
    identity: Identity,
    own: Sequence[Input],
    other: Input | None,
) -> Conflict | None:
    """`own` are the person's inputs with the same pixels, and `other` is somebody else's."""
    patient, study_uid, route = inspection.patient, inspection.study_uid, inspection.route
    series_uid = inspection.series_uid if route is Kind.B_SCAN else ""
    of_study = f"{OF_PATIENT}{derive_uuid(patient, study_uid, inspection.identity)}"
    of_series = str(derive_uuid(patient, series_uid, inspection.identity)) if series_uid else None

    if isinstance(route, Kind) and (known := in_conflict(session, patient, study_uid, identity)):
        holder = f"the id {patient.id} is that of" if patient.id else "its study is that of"
        return Conflict(f"It names {identity}, but {holder} {known}: say whose it is.", of_study)
    if other and other.result:
        return Conflict(
            f"It names {identity}, {_id_of(patient)}. Input {other.id} has the same pixels under another "
            f"patient, {identity_of(other)}, {_id_of(patient_of(other.result.visit))}: "
            "find out whose they are.",
            of_study,
        )
    has_result = Input.state.in_((InputState.ACCEPTED, InputState.REFILED)) & Input.result_id.is_not(None)
    earlier = session.scalar(select(Input).where(Input.sop_uid == received.sop_uid, has_result).limit(1))
    original = next((each for each in own if is_same_image(each, received.image_digest)), None)
    if earlier and not (earlier is original and earlier.image_digest):
        return Conflict(
            f"It reuses the UID of input {earlier.id} for other content: send it with a new UID.", of_series
        )
    if original:
        return None
    if series_uid:
        number = received.tag("InstanceNumber")
        if twin := next((each for each in own if each.tag("InstanceNumber") == number), None):
            reason = f"Input {twin.id} is the same B-scan, with another tooth or spacing."
            return Conflict(
                f"{reason} If this series is right, reject that result and then file this.", of_series
            )
        return Conflict(closed, of_series) if (closed := _closed_series(session, series_uid)) else None
    if measured := next((each for each in own if each.result and not has_no_number(each.result)), None):
        reason = f"Input {measured.id} has the same pixels, with another tooth or spacing."
        return Conflict(f"{reason} If this one is right, reject that result and then file this.", None)
    return None


def _id_of(patient: Patient) -> str:
    return " of ".join(filter(None, (f"id {patient.id}", patient.issuer))) if patient.id else "no id"


def _closed_series(session: Session, series_uid: str) -> str | None:
    """A late B-scan has its series analysed afresh, which would undo what people decided."""
    for result in session.scalars(select(Result).where(Result.key == series_uid)):
        first = session.scalar(select(Input).where(Input.result_id == result.id).limit(1))
        if first is None:  # its only frame was damaged, and this one replaces it
            continue
        if first.state is InputState.REFILED:
            return f"It is of the series of input {first.id}, which has another patient now: file it there."
        if first.removed_at:
            return "The rest of its series has been deleted here: send the whole volume with new UIDs."
        if result.last_reviewer:
            return (
                f"It is a late B-scan of the series of input {first.id}, which has been reviewed: "
                "have that analysed again, then file this under its patient."
            )
    return None
