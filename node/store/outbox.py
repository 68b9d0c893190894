"""Which deliveries may go, and what became of them."""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, false, select, true, update
from sqlalchemy.orm import Session

from node.config.site_file import Destination
from node.store import audit
from node.store.pauses import due_by, end_pause, lengthen_pause
from node.store.tables import Delivery, DeliveryState, Output, Revision

IS_UNSENT = Delivery.state.in_((DeliveryState.PENDING, DeliveryState.HELD))

_FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 120.0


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


def due_deliveries(session: Session, destination: Destination, limit: int) -> list[Delivery]:
    """Untried ones first, then those that have waited longest, so that failing ones hold up no other."""
    if (latest := due_by(session, destination.name)) is None:
        return []
    due = (_is_pending(destination), Delivery.not_before <= latest, is_released(destination))
    return list(
        session.scalars(select(Delivery).where(*due).order_by(Delivery.not_before, Delivery.id).limit(limit))
    )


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
        delivery.ask_at = None if sent else delivery.sent_at
        subject = f"result {sent.result_id}" if sent else f"input {delivery.input_id}"
        what = f"revision {sent.number}" if sent else "the original"
        audit.add(session, audit.NODE, "sent", subject, f"{what} to {delivery.destination}")
        end_pause(session, delivery.destination)
    elif failure.passing:
        back_off_seconds = min(
            _FIRST_WAIT_SECONDS * 2 ** min(delivery.attempts - 1, 16), _LONGEST_WAIT_SECONDS
        )
        delivery.not_before = time.time() + max(back_off_seconds, failure.wait_seconds)
        lengthen_pause(session, delivery.destination, failure.wait_seconds)
    elif delivery.state is DeliveryState.PENDING:
        delivery.state = DeliveryState.HELD


def cancel_unsent(session: Session, which: ColumnElement[bool]) -> None:
    session.execute(update(Delivery).where(which, IS_UNSENT).values(state=DeliveryState.CANCELLED))


def retry_deliveries(session: Session, destination_name: str | None) -> int:
    """Make held and waiting deliveries due now, and count them."""
    end_pause(session, destination_name)
    chosen = true() if destination_name is None else Delivery.destination == destination_name
    return retry_failed(session, chosen)


def retry_failed(session: Session, which: ColumnElement[bool]) -> int:
    failed = and_(IS_UNSENT, Delivery.reason.is_not(None))
    retried = update(Delivery).where(failed, which).values(state=DeliveryState.PENDING, not_before=0.0)
    return len(session.scalars(retried.returning(Delivery.id)).all())


def _is_pending(destination: Destination) -> ColumnElement[bool]:
    return and_(Delivery.destination == destination.name, Delivery.state == DeliveryState.PENDING)
