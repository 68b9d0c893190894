"""Admit a received instance: tell a resend from a conflict, find its visit and result, and forward it."""

from collections.abc import Iterable
from pathlib import Path

from anyascii import anyascii
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.header import Patient
from dicom_io.kinds import MANUFACTURER, Kind
from node.config.site_file import Destination
from node.results.inspection import Inspection
from node.results.record import NoResult
from node.store import audit
from node.store.commitment.archives import commits
from node.store.outbox import add_delivery, cancel_unsent, retry_failed
from node.store.queue import Job, enqueue
from node.store.routing import takes
from node.store.tables import (
    Delivery,
    DeliveryState,
    Input,
    InputState,
    Output,
    Result,
    ResultKind,
    ResultState,
    Review,
    Visit,
)
from node.store.visits import advance, make_due, reopen, touch_result


def is_resend(session: Session, received: Input, inspection: Inspection) -> bool:
    """The node has this instance already, or made it."""
    if received.content_digest:  # it is being admitted for a second time
        return False
    if session.scalar(select(Input.id).where(_is_same(received, inspection)).limit(1)):
        return True
    made_here = select(Output.id).where(Output.sop_uid == received.sop_uid).limit(1)
    return inspection.manufacturer == MANUFACTURER and session.scalar(made_here) is not None


def replace_missing_file(session: Session, resend: Input, inspection: Inspection, data_dir: Path) -> bool:
    """Whether the first copy had lost its file, and now has the resend's. No file moves, so no kill hurts."""
    copies = select(Input).where(_is_same(resend, inspection), Input.removed_at.is_(None))
    lost = next((each for each in session.scalars(copies) if not (data_dir / each.path).exists()), None)
    if lost is None:
        return False
    lost.path = resend.path
    retry_failed(session, Delivery.input_id == lost.id)
    unconfirmed = select(Delivery).filter_by(input_id=lost.id, state=DeliveryState.SENT, committed_at=None)
    for delivery in session.scalars(unconfirmed):  # an archive is not asked about a file that is missing
        delivery.ask_at = resend.received_at
        enqueue(session, Job.DELIVER, delivery.destination)
    audit.add(session, audit.NODE, "recovered", f"input {lost.id}", f"its file, from input {resend.id}")
    return True


def _is_same(received: Input, inspection: Inspection) -> ColumnElement[bool]:
    return (Input.sop_uid == received.sop_uid) & (Input.content_digest == inspection.fingerprint.content)


def admit(
    session: Session, received: Input, inspection: Inspection, destinations: Iterable[Destination]
) -> None:
    if not inspection.fingerprint.damaged:
        _replace_damaged(session, received.sop_uid)
    conflict = _conflict(session, received, inspection)
    received.content_digest, received.pixels_digest = (
        inspection.fingerprint.content,
        inspection.fingerprint.pixels,
    )
    received.manufacturer, received.model = inspection.manufacturer, inspection.model
    received.tags = None if inspection.tags is None else dict(inspection.tags)
    received.damaged, received.reason = inspection.fingerprint.damaged, conflict
    if conflict:
        received.state = InputState.HELD
        return

    visit = _visit(session, inspection)
    reopen(session, visit)
    route = inspection.route
    # An empty key is the visit's report's. The analysis says which UID the image lacks.
    key = (route is Kind.B_SCAN and inspection.series_uid) or received.sop_uid or f"input {received.id}"
    result = touch_result(session, visit, ResultKind.SCAN, key)
    if isinstance(route, NoResult):
        result.state, result.status, result.reason = ResultState.DONE, route.status, route.reason
    elif route is not Kind.B_SCAN:
        make_due(session, result)
    received.state, received.result_id = InputState.ACCEPTED, result.id
    forwarded = set(session.scalars(select(Delivery.destination).where(Delivery.input_id == received.id)))
    for destination in destinations:
        if destination.kind == "fhir" or destination.name in forwarded or not takes(destination, received):
            continue
        delivery = Delivery(destination=destination.name, input_id=received.id)
        if destination.ae_title == received.sender and not received.is_from_pages:
            if not commits(destination):
                continue
            delivery.state = DeliveryState.SENT  # not sent back, but asked about as if it had been
            delivery.sent_at = delivery.ask_at = received.received_at
        add_delivery(session, delivery)


def analyse_again(session: Session, input_id: int) -> int:
    """Redo, with today's profiles, whatever has no number in an input's visit. Gives the count of results."""
    received = session.get(Input, input_id)
    if received is None or received.result is None:
        raise InputError(f"Input {input_id} is unknown, held, or not yet analysed: see `gumline status`.")
    unmeasured = (
        Result.visit_id == received.result.visit_id,
        Result.state == ResultState.DONE,
        Result.reason.is_not(None),
        Result.review.is_distinct_from(Review.SIGNED),
        ~Result.inputs.any(Input.removed_at.is_not(None)),
    )
    results = session.scalars(select(Result).where(*unmeasured)).all()
    for result in results:
        redo(session, result)
    return len(results)


def redo(session: Session, result: Result) -> None:
    if result.revisions or not result.inputs:
        touch_result(session, result.visit, result.kind, result.key)
        if result.kind is ResultKind.SCAN:
            make_due(session, result)
        advance(session, result.visit)
        return
    for each in result.inputs:  # a profile may route it another way now
        each.state = InputState.RECEIVED
        enqueue(session, Job.ADMIT, each.id)
    session.delete(result)


def searchable(words: str) -> str:
    """A search finds Müller by "muller"."""
    return anyascii(words).lower()


def _replace_damaged(session: Session, sop_uid: str) -> None:
    """Its error asked for it to be sent again, so the good copy is no conflict."""
    for damaged in session.scalars(
        select(Input).where(Input.sop_uid == sop_uid, Input.damaged, Input.state == InputState.ACCEPTED)
    ):
        cancel_unsent(session, Delivery.input_id == damaged.id)
        result, damaged.result, damaged.state = damaged.result, None, InputState.REPLACED
        if result and not result.inputs and not result.revisions:
            session.delete(result)
            advance(session, result.visit)


def same_pixels(digest: str) -> Select[Input]:
    """The inputs that have them, and whose result stands or is to come."""
    stands = (Input.state == InputState.ACCEPTED, Result.review.is_distinct_from(Review.REJECTED))
    return select(Input).join(Result).join(Visit).where(Input.pixels_digest == digest, *stands).limit(1)


def under_another_patient(session: Session, digest: str | None, patient: Patient) -> Input | None:
    if not digest or not patient.id:
        return None
    is_other = (Visit.patient_id != patient.id) | (Visit.issuer != patient.issuer)
    return session.scalar(same_pixels(digest).where(Visit.patient_id != "", is_other))


def _conflict(session: Session, received: Input, inspection: Inspection) -> str | None:
    has_result = Input.state.in_((InputState.ACCEPTED, InputState.REFILED)) & Input.result_id.is_not(None)
    if earlier := session.scalar(
        select(Input.id).where(Input.sop_uid == received.sop_uid, has_result).limit(1)
    ):
        return f"It reuses the UID of input {earlier} for other content: send it with a new UID."
    series_uid = inspection.series_uid if inspection.route is Kind.B_SCAN else None
    if series_uid and (reason := _closed_series(session, series_uid)):
        return reason
    digest = inspection.fingerprint.pixels if isinstance(inspection.route, Kind) else None
    if other := under_another_patient(session, digest, inspection.patient):
        return f"Input {other.id} has the same pixels under another patient: find out whose they are."
    return None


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
        if result.revisions and result.revisions[-1].author:
            return (
                f"It is a late B-scan of the series of input {first.id}, which has been reviewed: "
                "have that analysed again, then file this under its patient."
            )
    return None


def _visit(session: Session, inspection: Inspection) -> Visit:
    identity = {
        "study_uid": inspection.study_uid,
        "issuer": inspection.patient.issuer,
        "patient_id": inspection.patient.id,
    }
    visit = session.scalar(select(Visit).filter_by(**identity)) or Visit(**identity)
    visit.patient_name = visit.patient_name or inspection.patient_name
    visit.birth_date = visit.birth_date or inspection.birth_date
    visit.taken_on = visit.taken_on or inspection.taken_on
    visit.search_text = searchable(
        f"{visit.patient_id} {visit.patient_name} {visit.birth_date} {visit.taken_on}"
    )
    session.add(visit)
    session.flush()
    return visit
