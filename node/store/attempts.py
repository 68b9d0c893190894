"""Tell an input that takes the whole process down from one that was only in hand when it went down.

A job notes its process before it starts, so the next process finds out. A suspect then runs only in a process
that has stayed up for a while without it, and never beside another suspect. Kills that have another cause
therefore stop counting against it.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import Enum, auto

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from node.store.database import Database
from node.store.tables import Input, Result
from node.store.upkeep_tables import Attempt

SUSPECT_STRIKES, MOST_STRIKES = 2, 5
CALM_SECONDS = 20.0
SET_ASIDE = (
    f"The node died or ran out of memory on this input {MOST_STRIKES} times: "
    "give it more memory and run `gumline retry --input`, or report it."
)

Subject = type[Input | Result]

_log = logging.getLogger(__name__)


class Turn(Enum):
    GO = auto()
    WAIT = auto()
    GIVE_UP = auto()


class Attempts:
    def __init__(self, database: Database, process_name: str) -> None:
        self._database, self._process_name = database, process_name
        self._started_at = time.monotonic()
        self._suspects_turn = threading.Lock()

    @contextmanager
    def attempt(self, subject: Subject, subject_id: int) -> Iterator[Turn]:
        """A job that has an outcome calls `forget` in the same transaction."""
        with self._database.writing() as session:
            attempt = self._find(session, subject, subject_id)
            if attempt.process not in (None, self._process_name):
                _strike(attempt)
            turn = self._turn(attempt)
            is_suspect = turn is Turn.GO and attempt.strikes >= SUSPECT_STRIKES
            attempt.process = self._process_name if turn is Turn.GO and not is_suspect else None
        try:
            with self._suspects_turn if is_suspect else nullcontext():
                if is_suspect:
                    with self._database.writing() as session:
                        self._find(session, subject, subject_id).process = self._process_name
                yield turn
        except Exception as error:
            with self._database.writing() as session:
                attempt = self._find(session, subject, subject_id)
                attempt.process = None
                if isinstance(error, MemoryError):
                    _strike(attempt)
            raise

    def _turn(self, attempt: Attempt) -> Turn:
        if attempt.strikes >= MOST_STRIKES:
            return Turn.GIVE_UP
        if attempt.strikes >= SUSPECT_STRIKES:
            calm_at = time.time() + self._started_at + CALM_SECONDS - time.monotonic()
            attempt.not_before = max(attempt.not_before, calm_at)
        return Turn.WAIT if attempt.not_before > time.time() else Turn.GO

    def _find(self, session: Session, subject: Subject, subject_id: int) -> Attempt:
        key = {"subject": subject.__tablename__, "subject_id": subject_id}
        attempt = session.scalar(select(Attempt).filter_by(**key)) or Attempt(**key, strikes=0, not_before=0)
        session.add(attempt)
        return attempt


def forget(session: Session, subject: Subject, subject_id: int) -> None:
    session.execute(delete(Attempt).filter_by(subject=subject.__tablename__, subject_id=subject_id))


def resting_ids(subject: Subject) -> Select[int]:
    return select(Attempt.subject_id).where(
        Attempt.subject == subject.__tablename__, Attempt.not_before > time.time()
    )


def _strike(attempt: Attempt) -> None:
    attempt.strikes += 1
    if SUSPECT_STRIKES <= attempt.strikes < MOST_STRIKES:
        attempt.not_before = time.time() + CALM_SECONDS
    _log.warning(
        "Work on %s %d was cut short by a crash or a lack of memory (%d of %d times)",
        attempt.subject.removesuffix("s"),
        attempt.subject_id,
        attempt.strikes,
        MOST_STRIKES,
    )
