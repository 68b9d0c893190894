"""Which originals an archive is to be asked about, and what its answer changes."""

import time
from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.messages.verdicts import Verdict
from node.store import audit
from node.store.queue import Job, enqueue
from node.store.tables import Delivery, DeliveryState

FIRST_WAIT_SECONDS = 60.0

_LONGEST_WAIT_SECONDS = 6 * 3600.0
_MOST_TIMES_LACKING = 3


def first_question_at(delivery: Delivery) -> float:
    """Of an original that has just been sent. An archive that keeps lacking it may be slow to file it."""
    return time.time() + FIRST_WAIT_SECONDS * max(delivery.times_lacking - 1, 0)


def due_questions(session: Session, destination_name: str, limit: int) -> Sequence[Delivery]:
    due = (Delivery.destination == destination_name, Delivery.ask_at <= time.time())
    return session.scalars(select(Delivery).where(*due).order_by(Delivery.ask_at).limit(limit)).all()


def open_question(delivery: Delivery, transaction_uid: str) -> None:
    """The wait doubles each time, so that a slow archive's answer comes before the next question."""
    now = time.time()
    waited_seconds = now - (delivery.sent_at or now)
    delivery.transaction_uid = transaction_uid
    delivery.ask_at = now + min(max(FIRST_WAIT_SECONDS, waited_seconds), _LONGEST_WAIT_SECONDS)


def unanswered(session: Session, transaction_uid: str) -> Sequence[Delivery]:
    return session.scalars(select(Delivery).where(Delivery.transaction_uid == transaction_uid)).all()


def record_answer(session: Session, delivery: Delivery, verdicts: Mapping[str, int]) -> None:
    """One that the answer leaves out, or that fails for another reason than its absence, is asked again."""
    assert delivery.input
    verdict, delivery.transaction_uid = verdicts.get(delivery.input.sop_uid), None
    if verdict == Verdict.COMMITTED:
        delivery.committed_at, delivery.ask_at, delivery.reason = time.time(), None, None
        audit.add(session, delivery.destination, "committed", f"input {delivery.input_id}")
    elif verdict == Verdict.NO_SUCH_INSTANCE:
        delivery.times_lacking += 1
        is_hopeless = delivery.times_lacking >= _MOST_TIMES_LACKING
        delivery.state = DeliveryState.HELD if is_hopeless else DeliveryState.PENDING
        delivery.ask_at = None
        enqueue(session, Job.DELIVER, delivery.destination)
        delivery.reason = "The archive acknowledged the instance, and now says that it does not have it."
    elif verdict is not None:
        delivery.reason = f"The archive does not commit to the instance (reason {verdict:04X})."
