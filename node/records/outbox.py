"""Which deliveries may go, and what became of them."""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, or_, select, true, update
from sqlalchemy.orm import Session

from node.records.tables import Delivery, DeliveryState, Revision
from node.settings import Destination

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
    return or_(Delivery.revision_id.is_(None), Delivery.revision.has(Revision.signed_by.is_not(None)))


def due_deliveries(session: Session, destination: Destination, limit: int) -> list[Delivery]:
    """Untried ones first, then those that have waited longest, so that failing ones hold up no other."""
    due = (_is_pending(destination), Delivery.not_before <= time.time(), is_released(destination))
    return list(
        session.scalars(select(Delivery).where(*due).order_by(Delivery.not_before, Delivery.id).limit(limit))
    )


def settle(session: Session, delivery_id: int, failure: Failure | None) -> None:
    delivery = session.get_one(Delivery, delivery_id)
    delivery.attempts, delivery.reason = delivery.attempts + 1, failure.reason if failure else None
    if failure is None:
        delivery.state, delivery.sent_at = DeliveryState.SENT, time.time()
    elif failure.passing:
        back_off_seconds = min(
            _FIRST_WAIT_SECONDS * 2 ** min(delivery.attempts - 1, 16), _LONGEST_WAIT_SECONDS
        )
        delivery.not_before = time.time() + max(back_off_seconds, failure.wait_seconds)
    elif delivery.state is DeliveryState.PENDING:
        delivery.state = DeliveryState.HELD


def cancel_unsent(session: Session, which: ColumnElement[bool]) -> None:
    session.execute(update(Delivery).where(which, IS_UNSENT).values(state=DeliveryState.CANCELLED))


def retry_deliveries(session: Session, destination_name: str | None) -> int:
    """Make held and waiting deliveries due now, and count them."""
    failed = and_(IS_UNSENT, Delivery.reason.is_not(None))
    chosen = true() if destination_name is None else Delivery.destination == destination_name
    retried = update(Delivery).where(failed, chosen).values(state=DeliveryState.PENDING, not_before=0.0)
    return len(session.scalars(retried.returning(Delivery.id)).all())


def _is_pending(destination: Destination) -> ColumnElement[bool]:
    return and_(Delivery.destination == destination.name, Delivery.state == DeliveryState.PENDING)
