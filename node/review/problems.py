"""What is held or failing, with the patient, for the people who can settle it."""

import re
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.header import readable_name
from node.review.held import day_of
from node.review.worklist import MOST_COUNTED, Person, person_of
from node.store.conflicts import OF_PATIENT
from node.store.errors import StaleError
from node.store.outbox import IS_UNSENT, retry_failed
from node.store.overview import STUCK_INPUTS, count_held_with
from node.store.patients import STANDS, known_identity, patient_of, stated_identity
from node.store.tables import (
    Delivery,
    DeliveryState,
    Input,
    InputState,
    Result,
    ResultKind,
    ResultState,
    Visit,
)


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
    images: int  # that one decision settles
    stated: Person | None  # in the images
    known: Person | None  # who has their id, or their pixels
    shares_id: bool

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
    warnings: list[StuckAnalysis]


_ANALYSES = select(Result).where(Result.state == ResultState.DUE, Result.reason.is_not(None))
_WARNINGS = select(Result).where(Result.warning.is_not(None))
_DELIVERIES = select(Delivery).where(IS_UNSENT, Delivery.reason.is_not(None))


def read_problems(session: Session) -> Problems:
    return Problems(
        [_stuck_input(session, each) for each in session.scalars(STUCK_INPUTS.limit(MOST_COUNTED))],
        [
            StuckAnalysis(each.id, person_of(each.visit), each.reason or "")
            for each in session.scalars(_ANALYSES.limit(MOST_COUNTED))
        ],
        [
            _stuck(each)
            for each in session.scalars(_DELIVERIES.order_by(Delivery.state, Delivery.id).limit(MOST_COUNTED))
        ],
        [
            StuckAnalysis(each.id, person_of(each.visit), each.warning or "")
            for each in session.scalars(_WARNINGS.limit(MOST_COUNTED))
        ],
    )


def count_problems(session: Session) -> int:
    """Up to MOST_COUNTED."""
    lists = (
        STUCK_INPUTS.with_only_columns(Input.id),
        _ANALYSES.with_only_columns(Result.id),
        _WARNINGS.with_only_columns(Result.id),
        _DELIVERIES.with_only_columns(Delivery.id),
    )
    return min(MOST_COUNTED, sum(len(session.scalars(each.limit(MOST_COUNTED)).all()) for each in lists))


def retry_delivery(session: Session, delivery_id: int) -> None:
    if not retry_failed(session, Delivery.id == delivery_id):
        raise StaleError("This delivery is no longer waiting.")


def _stuck_input(session: Session, held: Input) -> StuckInput:
    stated = known = None
    if held.state is InputState.HELD and held.tags is not None:
        identity = stated_identity(held)
        patient = (held.tag("PatientID"), held.tag("IssuerOfPatientID"))
        stated = Person(0, *patient, readable_name(identity.name), identity.birth_date, day_of(held))
        standing = select(Visit).join(Result).join(Input).where(STANDS).order_by(Visit.id.desc()).limit(1)
        own_id = [Visit.patient_id == stated.id] + (
            [] if stated.id else [Visit.study_uid == held.tag("StudyInstanceUID")]
        )
        own_id += [Visit.issuer == stated.issuer] if stated.issuer else []
        visit = session.scalar(standing.where(*own_id))
        if held.pixels_digest and not (
            visit and identity.conflicts(known_identity(session, patient_of(visit), visit.study_uid))
        ):
            visit = session.scalar(standing.where(Input.pixels_digest == held.pixels_digest))
        known = person_of(visit) if visit and (held.hold_key or "").startswith(OF_PATIENT) else None
    shares_id = bool(stated and known and stated.id == known.id and stated.issuer in ("", known.issuer))
    is_held, images = held.state is InputState.HELD, count_held_with(session, held)
    return StuckInput(
        held.id, held.sender, held.received_at, is_held, held.reason or "", images, stated, known, shares_id
    )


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
