"""Which deliveries may go, and what became of them."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, false, func, select, true, update
from sqlalchemy.orm import Session

from node.config.site_file import Destination
from node.store import audit
from node.store.commitment.asking import first_question_at
from node.store.queue import Job, enqueue
from node.store.tables import Delivery, DeliveryState, Revision

IS_UNSENT = Delivery.state.in_((DeliveryState.PENDING, DeliveryState.HELD))
IMAGES_FIRST = "The segmentation waits until the destination has its images."


@dataclass(frozen=True)
class Failure:
    reason: str
    passing: bool  # worth trying again unchanged; otherwise it is held for a person
    wait_seconds: float = 0.0  # that the destination asked for
    may_be_its_own: bool = False  # the fault may lie with this object, and not with the destination
    may_have_arrived: bool = False
    is_declined: bool = False  # the destination takes nothing of its class
    status: int | None = None  # that a PACS answered


def is_released(destination: Destination) -> ColumnElement[bool]:
    """The release gate. Originals always pass it."""
    if destination.release == "preliminary":
        return true()
    return Delivery.is_unsigned == false()


def add_delivery(session: Session, delivery: Delivery) -> None:
    session.add(delivery)
    if delivery.destination not in (told := session.info.setdefault("destinations", set())):
        told.add(delivery.destination)
        enqueue(session, Job.DELIVER, delivery.destination)


def due_deliveries(
    session: Session, destination: Destination, limit: int, *, only_untried: bool = False
) -> list[Delivery]:
    """Untried ones first, then those that have waited longest, so that failing ones hold up no other."""
    due = select(Delivery).where(_is_pending(destination.name), is_released(destination))
    due = due.where(Delivery.turn == 0) if only_untried else due
    return list(session.scalars(due.order_by(Delivery.turn, Delivery.id).limit(limit)))


def settle(session: Session, delivery_id: int, failure: Failure | None) -> None:
    delivery = session.get_one(Delivery, delivery_id)
    if failure and delivery.state is not DeliveryState.PENDING:  # it was cancelled or dismissed meanwhile
        return
    delivery.attempts, delivery.reason = delivery.attempts + 1, failure.reason if failure else None
    if failure is None:
        delivery.state, delivery.sent_at = DeliveryState.SENT, time.time()
        sent = delivery.revision
        delivery.ask_at = None if sent else first_question_at(delivery)
        subject = f"result {sent.result_id}" if sent else f"input {delivery.input_id}"
        what = f"revision {sent.number}" if sent else "the original"
        audit.add(session, audit.NODE, "sent", subject, f"{what} to {delivery.destination}")
    elif failure.is_declined:
        delivery.state = DeliveryState.LEFT_OUT
    elif failure.passing:
        last_turn = session.scalar(select(func.max(Delivery.turn)).where(_is_pending(delivery.destination)))
        delivery.turn = (last_turn or 0) + 1
    else:
        delivery.state = DeliveryState.HELD
    if delivery.input and (not failure or failure.is_declined):  # its segmentation may have been held for it
        revisions = select(Revision.id).where(Revision.result_id == delivery.input.result_id)
        waiting = (Delivery.revision_id.in_(revisions), Delivery.reason == IMAGES_FIRST)
        for each in session.scalars(select(Delivery).where(*waiting)):
            if each.destination == delivery.destination and each.state is DeliveryState.HELD:
                each.state = DeliveryState.PENDING


def cancel_unsent(session: Session, which: ColumnElement[bool]) -> None:
    session.execute(update(Delivery).where(which, IS_UNSENT).values(state=DeliveryState.CANCELLED))


def held_for(name: str, destinations: Iterable[Destination]) -> ColumnElement[bool]:
    """All that wait for a destination that has left the site file count as held."""
    is_listed = any(each.name == name for each in destinations)
    return and_(
        Delivery.destination == name, Delivery.state == DeliveryState.HELD if is_listed else IS_UNSENT
    )


def dismiss(session: Session, by: str, which: ColumnElement[bool], reason: str) -> int:
    """Give up on unsent deliveries, and count them."""
    dismissed = session.scalars(select(Delivery).where(which, IS_UNSENT)).all()
    for each in dismissed:
        subject = f"result {each.revision.result_id}" if each.revision else f"input {each.input_id}"
        audit.add(session, by, "dismissed", subject, f"delivery {each.id} to {each.destination}: {reason}")
        each.state, each.reason = DeliveryState.DISMISSED, reason
        if each.input:  # a segmentation that waited for it can now be left out
            retry_failed(
                session, (Delivery.destination == each.destination) & (Delivery.reason == IMAGES_FIRST)
            )
    return len(dismissed)


def retry_deliveries(session: Session, destination_name: str | None) -> int:
    """Gives the count of those that had failed. Untried ones may be waiting out a pause too."""
    chosen = true() if destination_name is None else Delivery.destination == destination_name
    send_now(session, and_(chosen, Delivery.state == DeliveryState.PENDING, Delivery.reason.is_(None)))
    return retry_failed(session, chosen)


def retry_failed(session: Session, which: ColumnElement[bool]) -> int:
    return send_now(session, and_(which, IS_UNSENT, Delivery.reason.is_not(None)))


def send_now(session: Session, which: ColumnElement[bool]) -> int:
    """Make deliveries pending, end their destinations' pauses, and count them."""
    pending = update(Delivery).where(which).values(state=DeliveryState.PENDING, turn=0)
    names = session.scalars(pending.returning(Delivery.destination)).all()
    for name in set(names):
        enqueue(session, Job.END_PAUSE, name)
    return len(names)


def _is_pending(destination_name: str) -> ColumnElement[bool]:
    return and_(Delivery.destination == destination_name, Delivery.state == DeliveryState.PENDING)
