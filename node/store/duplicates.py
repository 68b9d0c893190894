"""The same pixels are charted once, whatever UIDs, spelling or sender they come with."""

from collections.abc import Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, aliased

from dicom_io.header import Patient
from dicom_io.identity import Identity
from node.config.profiles import Profile, choose_profile
from node.store import audit
from node.store.patients import STANDS, identity_of, ids_of, patient_of, readmit
from node.store.tables import Input, InputState, Result, ResultKind, ResultState, Review, Visit
from node.store.visits import advance, make_due, touch_result
from pipelines.findings import Status

_CHOOSING_KEYS = {"name", "sender", "manufacturer", "model", "repeatability"}  # which change no value


def same_pixels(digest: str) -> Select[Input]:
    """The inputs that have them, and whose result stands or is to come."""
    return (
        select(Input).join(Result).join(Visit).where(Input.pixels_digest == digest, STANDS).order_by(Input.id)
    )


def holders(
    session: Session, digest: str | None, patient: Patient, identity: Identity
) -> tuple[list[Input], Input | None]:
    """The person's own inputs with these pixels, and one of another's. An id and none are not compared."""
    own, ids, other = [], list[Patient](), None
    for each in session.scalars(same_pixels(digest)) if digest else ():
        assert each.result
        holder, ids = patient_of(each.result.visit), ids or ids_of(session, patient)
        if holder in ids and (patient.id or not identity.conflicts(identity_of(each))):
            own.append(each)
        elif bool(holder.id) == bool(patient.id):
            other = other or each
    return own, other


def is_same_image(earlier: Input, image_digest: str | None) -> bool:
    """Older versions kept only the digest of the pixels."""
    return None in (earlier.image_digest, image_digest) or earlier.image_digest == image_digest


def has_no_number(result: Result) -> bool:
    return result.state is ResultState.DONE and result.status != Status.MEASURED


def weigh_sender(session: Session, earlier: Input, sender: str, profiles: Sequence[Profile]) -> None:
    """Of a later copy. The profile that comes first in the site file holds, whichever copy came first."""
    if not (result := earlier.result) or earlier.state is not InputState.ACCEPTED:
        return
    old = earlier.profile_among(profiles)
    new = choose_profile(profiles, sender=sender, manufacturer=earlier.manufacturer, model=earlier.model)
    if next((each for each in profiles if each in (old, new)), old) == old:
        return
    for each in result.inputs:
        each.later_sender = sender
    if new.model_dump(exclude=_CHOOSING_KEYS) == old.model_dump(exclude=_CHOOSING_KEYS):
        return
    if result.review is Review.REJECTED or result.state is ResultState.WAITING:
        return
    if has_no_number(result) and measured_twin(session, result):
        return
    is_reviewed = result.review is Review.SIGNED or result.last_reviewer is not None
    if is_reviewed or any(each.removed_at for each in result.inputs):
        result.warning = (
            f"The same image has since come from {sender}, whose profile '{new.name}' may give other values. "
            "To use it, reject this result and analyse it again."
        )
    else:
        redo(session, result)
    audit.add(
        session, audit.NODE, "flagged" if result.warning else "retried", f"result {result.id}", new.name
    )


def redo(session: Session, result: Result) -> None:
    if result.revisions or not result.inputs or result.state is not ResultState.DONE:
        touch_result(session, result.visit, result.kind, result.key)
        if result.kind is ResultKind.SCAN:
            make_due(session, result)
        advance(session, result.visit)
        return
    for each in result.inputs:  # a profile may route it another way now
        readmit(session, each)
    session.delete(result)


def sharing_pixels(session: Session, result: Result) -> Sequence[Result]:
    """The other results that stand, and have any of its images."""
    own = aliased(Input)
    digests = select(own.pixels_digest).where(own.result_id == result.id)
    others = select(Input.result_id).join(Result).where(Input.pixels_digest.in_(digests), STANDS)
    sharing = session.scalars(
        select(Result).where(Result.id.in_(others), Result.id != result.id).order_by(Result.id)
    )
    return [each for each in sharing if bool(each.visit.patient_id) == bool(result.visit.patient_id)]


def measured_twin(session: Session, result: Result) -> Result | None:
    return next((each for each in sharing_pixels(session, result) if each.status == Status.MEASURED), None)


def settle_series(session: Session, result: Result, profiles: Sequence[Profile]) -> bool:
    """Whether a complete series needs no analysis. Frame by frame, one that fills a gap would seem a copy."""
    for other in sharing_pixels(session, result):
        theirs = {each.pixels_digest: each for each in other.inputs}
        if all(
            (its := theirs.get(each.pixels_digest)) and is_same_image(its, each.image_digest)
            for each in result.inputs
        ):
            sender, visit = result.inputs[0].device_title, result.visit
            for each in result.inputs:
                each.state = InputState.DUPLICATE
            session.delete(result)
            weigh_sender(session, other.inputs[0], sender, profiles)
            advance(session, visit)
            return True
        if other.status == Status.MEASURED:
            result.state, result.status = ResultState.DONE, Status.SKIPPED
            result.reason = (
                f"Result {other.id} has some of the same B-scans, or has them with another tooth or spacing. "
                "If this series is the right one, reject that result and analyse this again."
            )
            advance(session, result.visit)
            return True
    return False
