"""What is held or failing, with the patient, for the people who can settle it."""

import re
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.review.worklist import MOST_COUNTED, Person, person_of
from node.store.errors import StaleError
from node.store.outbox import IS_UNSENT, retry_failed
from node.store.tables import Delivery, DeliveryState, Input, InputState, Result, ResultKind, ResultState


@dataclass(frozen=True)
class StuckDelivery:
    id: int
    destination: str
    what: str
    patient: Person | None
    is_held: bool  # or else it is being tried again
    reason: str


@dataclass(frozen=True)
class StuckInput:
    id: int
    sender: str
    received_at: float
    is_held: bool
    reason: str

    @property
    def earlier_id(self) -> str | None:
        """Of the input that it conflicts with."""
        named = re.search(r"[Ii]nput ([0-9]+)", self.reason)
        return named[1] if named else None


@dataclass(frozen=True)
class StuckAnalysis:
    result_id: int
    patient: Person
    reason: str


@dataclass(frozen=True)
class Problems:
    """The first MOST_COUNTED of each."""

    inputs: list[StuckInput]
    analyses: list[StuckAnalysis]
    deliveries: list[StuckDelivery]


_INPUTS = select(Input).where(
    Input.state.in_((InputState.RECEIVED, InputState.HELD)), Input.reason.is_not(None)
)
_ANALYSES = select(Result).where(Result.state == ResultState.DUE, Result.reason.is_not(None))
_DELIVERIES = select(Delivery).where(IS_UNSENT, Delivery.reason.is_not(None))


def read_problems(session: Session) -> Problems:
    return Problems(
        [
            StuckInput(
                each.id, each.sender, each.received_at, each.state is InputState.HELD, each.reason or ""
            )
            for each in session.scalars(_INPUTS.limit(MOST_COUNTED))
        ],
        [
            StuckAnalysis(each.id, person_of(each.visit), each.reason or "")
            for each in session.scalars(_ANALYSES.limit(MOST_COUNTED))
        ],
        [
            _stuck(each)
            for each in session.scalars(_DELIVERIES.order_by(Delivery.state, Delivery.id).limit(MOST_COUNTED))
        ],
    )


def count_problems(session: Session) -> int:
    """Up to MOST_COUNTED."""
    lists = (
        _INPUTS.with_only_columns(Input.id),
        _ANALYSES.with_only_columns(Result.id),
        _DELIVERIES.with_only_columns(Delivery.id),
    )
    return min(MOST_COUNTED, sum(len(session.scalars(each.limit(MOST_COUNTED)).all()) for each in lists))


def retry_delivery(session: Session, delivery_id: int) -> None:
    if not retry_failed(session, Delivery.id == delivery_id):
        raise StaleError("This delivery is no longer waiting.")


def _stuck(delivery: Delivery) -> StuckDelivery:
    if delivery.revision:
        result: Result | None = delivery.revision.result
        what = result.title if result and result.kind is ResultKind.SCAN else "The visit's report"
    else:
        result, what = (
            delivery.input.result if delivery.input else None,
            f"The original, input {delivery.input_id}",
        )
    patient = person_of(result.visit) if result else None
    is_held = delivery.state is DeliveryState.HELD
    return StuckDelivery(delivery.id, delivery.destination, what, patient, is_held, delivery.reason or "")
