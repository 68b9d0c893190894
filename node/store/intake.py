"""Admit a received instance: tell a resend from a conflict, find its visit and result, and forward it."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.kinds import MANUFACTURER, Kind
from node.config.site_file import Config, Destination
from node.results.inspection import Inspection
from node.results.record import NoResult
from node.store import audit, patients
from node.store.commitment.archives import commits
from node.store.conflicts import find_conflict
from node.store.duplicates import holders, is_same_image, measured_twin, redo, weigh_sender
from node.store.outbox import add_delivery, cancel_unsent, retry_failed
from node.store.queue import Job, enqueue
from node.store.receipts import came_from
from node.store.routing import takes
from node.store.tables import (
    Delivery,
    DeliveryState,
    Input,
    InputState,
    Output,
    Receipt,
    Result,
    ResultKind,
    ResultState,
    Review,
    Visit,
)
from node.store.visits import advance, make_due, reopen, touch_result


def is_resend(session: Session, received: Input, inspection: Inspection, config: Config) -> bool:
    """The node has this instance already, if under a respelled name, or made it."""
    if received.content_digest:  # it is being admitted for a second time
        return False
    for earlier in session.scalars(
        select(Input).where(Input.sop_uid == received.sop_uid, Input.id != received.id)
    ):
        if earlier.content_digest == inspection.fingerprint.content or _is_respelled(earlier, inspection):
            weigh_sender(session, earlier, received.sender, config.profiles)
            return True
    made_here = (
        select(each.id).where(each.sop_uid == received.sop_uid).limit(1) for each in (Output, Receipt)
    )
    return inspection.manufacturer == MANUFACTURER and any(map(session.scalar, made_here))


def _is_respelled(earlier: Input, inspection: Inspection) -> bool:
    if not (earlier.result and earlier.image_digest and earlier.image_digest == inspection.fingerprint.image):
        return False
    visit, known = earlier.result.visit, (patients.stated_identity(earlier), patients.identity_of(earlier))
    is_in_place = (patients.patient_of(visit), visit.study_uid) == (inspection.patient, inspection.study_uid)
    return is_in_place and not all(map(inspection.identity.conflicts, known))


def replace_missing_file(session: Session, resend: Input, inspection: Inspection, data_dir: Path) -> bool:
    """Whether the first copy had lost its file, and now has the resend's. No file moves, so no kill hurts."""
    copies = select(Input).filter_by(
        sop_uid=resend.sop_uid, content_digest=inspection.fingerprint.content, removed_at=None
    )
    copies = copies.where(Input.state != InputState.REFILED)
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


def admit(session: Session, received: Input, inspection: Inspection, config: Config) -> None:
    found, route, place = inspection.fingerprint, inspection.route, (inspection.patient, inspection.study_uid)
    if not found.damaged:
        _replace_damaged(session, received.sop_uid)
    received.content_digest, received.pixels_digest, received.image_digest = (
        found.content,
        found.pixels,
        found.image,
    )
    received.manufacturer, received.model = inspection.manufacturer, inspection.model
    received.tags = None if inspection.tags is None else dict(inspection.tags)
    received.damaged, received.reason = found.damaged, None
    if mended := patients.mended_identity(received) or patients.mended_already(
        session, *place, inspection.identity
    ):
        received.mended_details = asdict(mended)
    identity = mended or inspection.identity

    own, other = holders(
        session, found.pixels if isinstance(route, Kind) else None, inspection.patient, identity
    )
    if route is Kind.B_SCAN:  # another series is compared once this one is complete
        own = [each for each in own if each.result and each.result.key == inspection.series_uid]
    original = next((each for each in own if is_same_image(each, found.image)), None)
    if conflict := find_conflict(session, received, inspection, identity, own, other):
        received.state, received.patient_id = InputState.HELD, inspection.patient.id
        received.reason, received.hold_key = conflict
        return
    if original:
        received.state = InputState.DUPLICATE
        weigh_sender(session, original, received.device_title, config.profiles)
        if original.sop_uid != received.sop_uid:
            _forward(session, received, config.destinations)
        return

    visit = _visit(session, inspection)
    if isinstance(route, Kind):
        patients.enrol(session, received, visit, identity)
    else:
        patients.label(visit, identity)
    reopen(session, visit)
    # An empty key is the visit's report's. The analysis says which UID the image lacks.
    key = (route is Kind.B_SCAN and inspection.series_uid) or received.sop_uid or f"input {received.id}"
    result = touch_result(session, visit, ResultKind.SCAN, key)
    if isinstance(route, NoResult):
        result.state, result.status, result.reason = ResultState.DONE, route.status, route.reason
    elif route is not Kind.B_SCAN:
        make_due(session, result)
    received.state, received.result_id = InputState.ACCEPTED, result.id
    _forward(session, received, config.destinations)


def _forward(session: Session, received: Input, destinations: Iterable[Destination]) -> None:
    forwarded = set(session.scalars(select(Delivery.destination).where(Delivery.input_id == received.id)))
    for destination in destinations:
        if destination.kind == "fhir" or destination.name in forwarded or not takes(destination, received):
            continue
        delivery = Delivery(destination=destination.name, input_id=received.id)
        if came_from(destination, received):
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
    results = [
        each
        for each in session.scalars(select(Result).where(*unmeasured)).all()
        if not measured_twin(session, each)
    ]
    for result in results:
        redo(session, result)
    return len(results)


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


def _visit(session: Session, inspection: Inspection) -> Visit:
    key = {
        "study_uid": inspection.study_uid,
        "issuer": inspection.patient.issuer,
        "patient_id": inspection.patient.id,
    }
    session.add(visit := session.scalar(select(Visit).filter_by(**key)) or Visit(**key))
    visit.taken_on = visit.taken_on or inspection.taken_on
    session.flush()
    return visit
