"""Which deliveries may go, and what became of them."""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, false, func, select, true, update
from sqlalchemy.orm import Session

from node.config.site_file import Destination
from node.store import audit
from node.store.commitment.asking import first_question_at
from node.store.queue import Job, enqueue
from node.store.tables import Delivery, DeliveryState, Output, Revision

IS_UNSENT = Delivery.state.in_((DeliveryState.PENDING, DeliveryState.HELD))


@dataclass(frozen=True)
class Failure:
    reason: str
    passing: bool  # worth trying again unchanged; otherwise it is held for a person
    wait_seconds: float = 0.0  # that the destination asked for


def is_released(destination: Destination) -> ColumnElement[bool]:
    """The release gate. Originals always pass it."""
    if destination.release == "preliminary":
        return true()
    return Delivery.is_unsigned == false()


def add_delivery(session: Session, delivery: Delivery) -> None:
    session.add(delivery)
    enqueue(session, Job.DELIVER, delivery.destination)


def due_deliveries(session: Session, destination: Destination, limit: int) -> list[Delivery]:
    """Untried ones first, then those that have waited longest, so that failing ones hold up no other."""
    due = select(Delivery).where(_is_pending(destination.name), is_released(destination))
    return list(session.scalars(due.order_by(Delivery.turn, Delivery.id).limit(limit)))


def unsent_outputs(session: Session, delivery: Delivery) -> list[Output]:
    """A signed revision carries objects of the one before, which the destination may have already."""
    assert delivery.revision
    # Filtered here: given the state and the destination, SQLite would read all that was ever sent there.
    earlier = session.execute(
        select(Output.sop_uid, Delivery.destination, Delivery.state)
        .select_from(Output)
        .join(Revision)
        .join(Delivery)
        .where(Revision.result_id == delivery.revision.result_id)
    )
    sent = {uid for uid, to, state in earlier if to == delivery.destination and state is DeliveryState.SENT}
    return [each for each in delivery.revision.outputs if each.sop_uid not in sent]


def settle(session: Session, delivery_id: int, failure: Failure | None) -> None:
    delivery = session.get_one(Delivery, delivery_id)
    delivery.attempts, delivery.reason = delivery.attempts + 1, failure.reason if failure else None
    if failure is None:
        delivery.state, delivery.sent_at = DeliveryState.SENT, time.time()
        sent = delivery.revision
        delivery.ask_at = None if sent else first_question_at(delivery)
        subject = f"result {sent.result_id}" if sent else f"input {delivery.input_id}"
        what = f"revision {sent.number}" if sent else "the original"
        audit.add(session, audit.NODE, "sent", subject, f"{what} to {delivery.destination}")
    elif failure.passing:
        last_turn = session.scalar(select(func.max(Delivery.turn)).where(_is_pending(delivery.destination)))
        delivery.turn = (last_turn or 0) + 1
    elif delivery.state is DeliveryState.PENDING:
        delivery.state = DeliveryState.HELD


def cancel_unsent(session: Session, which: ColumnElement[bool]) -> None:
    session.execute(update(Delivery).where(which, IS_UNSENT).values(state=DeliveryState.CANCELLED))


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
