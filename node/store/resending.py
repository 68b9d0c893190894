"""Send originals and standing results again, to a destination that lost them or is new."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.header import Patient
from node.config.site_file import Destination
from node.store import audit
from node.store.patients import visits_of
from node.store.queue import Job, enqueue
from node.store.receipts import doubt_stored, image_states, is_thinned
from node.store.restored import is_doubted
from node.store.routing import reported_results, takes
from node.store.store import Store
from node.store.tables import (
    WITHDRAWN,
    Delivery,
    DeliveryState,
    InputState,
    Result,
    ResultKind,
    ResultState,
    Revision,
    Visit,
)

QUEUED_ORIGINALS, QUEUED_RESULTS = "Originals to be sent", "Results and reports to be sent"
_AWAITING = "Of those, waiting for sign-off"
_BY_RULES = "Scans that its rules keep from it"
_DELETED = "Scans left out, since their images have been deleted from this node"
_IN_DOUBT = "Of those, held since they came from a backup, until `gumline retry --restored`"
_THINNED = "Of those, without the large objects that have been deleted from this node"


@dataclass(frozen=True)
class Choice:
    """Of visits. What is not given matches any."""

    study_uid: str | None = None
    patient_id: str | None = None
    since: date | None = None
    until: date | None = None

    def __str__(self) -> str:
        """For the audit trail, which names no patient."""
        days = [f"{word} {day}" for word, day in (("from", self.since), ("up to", self.until)) if day]
        parts = (self.study_uid, self.patient_id and "one patient", *days)
        return ", ".join(filter(None, parts)) or "all visits"


def resend(store: Store, by: str, name: str, choice: Choice) -> dict[str, int]:
    """Gives counts, under what they count. Each visit has its own transaction, so that the node goes on."""
    if not (destination := next((each for each in store.config.destinations if each.name == name), None)):
        known = ", ".join(each.name for each in store.config.destinations) or "none"
        raise InputError(f"The site file has no destination named '{name}'. It has: {known}.")
    with store.database.writing() as session:
        visit_ids = session.scalars(
            select(Visit.id).where(*_conditions(session, choice)).order_by(Visit.id)
        ).all()
        if not visit_ids:
            raise InputError("No visit matches, so there is nothing to send.")
        audit.add(session, by, "resent", f"destination {name}", str(choice))
    counts = Counter({QUEUED_ORIGINALS: 0, QUEUED_RESULTS: 0})
    for visit_id in visit_ids:
        with store.database.writing() as session:
            _resend_visit(session, destination, visit_id, counts)
            enqueue(session, Job.END_PAUSE, name)
    return dict(counts)


def _conditions(session: Session, choice: Choice) -> list[ColumnElement[bool]]:
    if choice.since and choice.until and choice.until < choice.since:
        raise InputError("The last day is before the first: swap them.")
    conditions = [] if choice.study_uid is None else [Visit.study_uid == choice.study_uid.strip()]
    if choice.patient_id is not None:
        issuers = session.scalars(
            select(Visit.issuer).filter_by(patient_id=choice.patient_id.strip()).distinct()
        )
        conditions.append(
            or_(
                False,
                *(visits_of(session, Patient(each, choice.patient_id.strip())) for each in issuers.all()),
            )
        )
    if choice.since or choice.until:
        conditions.append(
            Visit.taken_on.between(str(choice.since or date.min), str(choice.until or date.max))
        )
    return conditions


def _resend_visit(session: Session, destination: Destination, visit_id: int, counts: Counter[str]) -> None:
    results = session.scalars(select(Result).filter_by(visit_id=visit_id).order_by(Result.id)).all()
    given = {
        each.id
        for each in results
        if each.kind is ResultKind.SCAN and _resend_scan(session, destination, each, counts)
    }
    covered = [each for each in reported_results(session, visit_id) if each.status != WITHDRAWN]
    for report in results:
        is_current = report.kind is ResultKind.VISIT and report.state is ResultState.DONE
        if is_current and covered and {each.id for each in covered} <= given:
            _resend_result(session, destination, report, counts)
    for each in results:  # a withdrawal that was dismissed would leave wrong values standing there
        sent = select(Delivery.id).join(Revision).where(Revision.result_id == each.id)
        is_withdrawn = each.revisions and each.revisions[-1].record["revision"]["withdrawal"]
        if is_withdrawn and session.scalar(sent.where(Delivery.destination == destination.name).limit(1)):
            _queue_latest(session, destination.name, each)


def _resend_scan(session: Session, destination: Destination, scan: Result, counts: Counter[str]) -> bool:
    """Whether the destination may have it. A misfiled one goes nowhere."""
    if not scan.inputs or any(each.state is not InputState.ACCEPTED for each in scan.inputs):
        return False
    if not all(takes(destination, each) for each in scan.inputs):
        counts[_BY_RULES] += 1
        return False
    if destination.kind != "fhir":
        if not any(each.removed_at for each in scan.inputs):
            counts[QUEUED_ORIGINALS] += len(scan.inputs)
            for each in scan.inputs:
                _queue(session, destination.name, input_id=each.id)
        elif image_states(session, destination, scan):
            counts[_DELETED] += 1
            return False
    if scan.kept_from is not None:
        scan.kept_from = [each for each in scan.kept_from if each != destination.name]
    return (
        scan.status == WITHDRAWN or not scan.revisions or _resend_result(session, destination, scan, counts)
    )


def _resend_result(session: Session, destination: Destination, result: Result, counts: Counter[str]) -> bool:
    if not result.revisions:
        return False
    delivery = _queue_latest(session, destination.name, result)
    doubt_stored(session, destination.name, result.revisions[-1])
    counts[QUEUED_RESULTS] += 1
    if delivery.state is DeliveryState.HELD:
        counts[_IN_DOUBT] += 1
    elif delivery.is_unsigned and destination.release == "reviewed":
        counts[_AWAITING] += 1
    if destination.kind != "fhir" and is_thinned(session, result):
        counts[_THINNED] += 1
    return True


def _queue_latest(session: Session, name: str, result: Result) -> Delivery:
    revision = result.revisions[-1]
    stamp, is_held = revision.record["revision"], is_doubted(session, result)
    delivery = _queue(session, name, revision_id=revision.id)
    delivery.is_unsigned, delivery.is_resend = not stamp["signatures"] and not stamp["withdrawal"], True
    if is_held:
        delivery.state = DeliveryState.HELD
    return delivery


def _queue(session: Session, name: str, **what: int) -> Delivery:
    delivery = session.scalar(select(Delivery).filter_by(destination=name, **what)) or Delivery(
        destination=name, **what
    )
    delivery.state, delivery.turn, delivery.times_lacking = DeliveryState.PENDING, 0, 0
    delivery.reason = delivery.committed_at = delivery.ask_at = delivery.transaction_uid = None
    session.add(delivery)
    return delivery
