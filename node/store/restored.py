"""Records that came from a backup do not know what the node did after it was taken.

Any of their results may have been corrected, signed or withdrawn since, and that revision sent. So:

- Nothing that rests on a restored result is sent until a clinician revises it, or an operator releases it.
- Nor is a visit's report that quotes an image which may have been here before, and been sent again.
- Each result is carried over to a revision number above any that can have been used. An EHR takes only a
  higher number than it has, and would otherwise drop the next real revision without a word.
"""

import time
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import ColumnElement, and_, exists, func, select, update
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.store import audit
from node.store.marks import BACKED_UP_AT, JOBS_QUEUED, RESTORED_AT, SWEPT_UNTIL, read_mark, set_mark
from node.store.outbox import IS_UNSENT, send_now
from node.store.receipts import doubt_unsent
from node.store.routing import reported_results
from node.store.tables import (
    CARRIER,
    REISSUERS,
    Delivery,
    DeliveryState,
    Input,
    Output,
    Result,
    ResultKind,
    Revision,
)

# Without a reason, so that a plain `gumline retry` passes it by.
IS_IN_DOUBT = and_(Delivery.state == DeliveryState.HELD, Delivery.reason.is_(None))

_NUMBERS_START = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
_CLOCK_ERROR_SECONDS = 3600  # of a device, as when it misses the end of summer time
_BATCH = 200


def mark_as_backup(session: Session) -> None:
    set_mark(session, BACKED_UP_AT, time.time())
    set_mark(session, JOBS_QUEUED, None)


def take_into_service(session: Session) -> None:
    """Every start calls this, so it does not matter how a backup's files came back."""
    if (backed_up_at := read_mark(session, BACKED_UP_AT)) is None:
        return
    set_mark(session, BACKED_UP_AT, None)
    now = max(time.time(), backed_up_at)
    for mark in (RESTORED_AT, SWEPT_UNTIL):  # files newer than the backup have no rows, and must stay
        set_mark(session, mark, now)
    for name, revision in session.execute(
        select(Delivery.destination, Revision).join(Revision).where(IS_UNSENT)
    ).all():
        doubt_unsent(session, name, revision)
    held = _hold(session, Delivery.revision_id.is_not(None))
    latest = select(func.max(Revision.id)).group_by(Revision.result_id).order_by(Revision.result_id)
    ids = session.scalars(latest).all()
    for first in range(0, len(ids), _BATCH):
        for revision in session.scalars(select(Revision).where(Revision.id.in_(ids[first : first + _BATCH]))):
            _carry_over(session, revision, now)
        session.flush()
    audit.add(session, audit.NODE, "restored", "node", f"deliveries held: {held}")


def guard_automatic_revision(session: Session, result: Result) -> None:
    """For the revision that the node has just added by itself."""
    if (restored_at := read_mark(session, RESTORED_AT)) is None:
        return
    revision = session.scalars(
        select(Revision).where(Revision.result_id == result.id).order_by(Revision.number.desc()).limit(1)
    ).one()
    if doubted := is_doubted(session, result):
        for name in session.scalars(select(Delivery.destination).filter_by(revision_id=revision.id)).all():
            doubt_unsent(session, name, revision)  # the same objects may have gone after the backup
        _hold(session, Delivery.revision_id == revision.id)
    is_old = is_older_than_restore(session, result)
    if (doubted or is_old) and revision.number < _first_free_number(restored_at):
        _carry_over(session, revision, restored_at)


def is_doubted(session: Session, result: Result) -> bool:
    """Whether it rests on a restored result that no clinician has revised since."""
    if (restored_at := read_mark(session, RESTORED_AT)) is None:
        return False
    quoted = Result.visit_id == result.visit_id if result.kind is ResultKind.VISIT else Result.id == result.id
    is_restored = exists().where(Input.result_id == Result.id, Input.received_at < restored_at)
    is_confirmed = exists().where(
        Revision.result_id == Result.id, Revision.created_at > restored_at, Revision.author.not_in(REISSUERS)
    )
    older = []
    if result.kind is ResultKind.VISIT and is_older_than_restore(session, result):
        scans = reported_results(session, result.visit_id)
        older = [each.id for each in scans if not _was_taken_after(each, restored_at)]
    doubted = select(Result.id).where(quoted, is_restored | Result.id.in_(older), ~is_confirmed)
    return bool(session.scalar(doubted.limit(1)))


def is_older_than_restore(session: Session, result: Result) -> bool:
    """Its images may have been here before, and its objects may have been sent."""
    restored_at = read_mark(session, RESTORED_AT)
    return restored_at is not None and result.visit.taken_on <= _day_of(restored_at)


def first_number(session: Session, result: Result) -> int:
    """For a reviewer's revision of a skipped photo. If that is older than a restore, it may have had some."""
    restored_at = read_mark(session, RESTORED_AT)
    if restored_at is None or not is_older_than_restore(session, result):
        return 1
    return max(_first_free_number(restored_at), 1)


def issued_numbers(session: Session, visit_id: int, data_dir: Path) -> dict[Path, int]:
    """The number under which each of a visit's revision folders was written."""
    rows = session.execute(
        select(Revision.folder, func.min(Revision.number))
        .join(Result)
        .where(Result.visit_id == visit_id)
        .group_by(Revision.folder)
    )
    return {data_dir / folder: number for folder, number in rows}


def release(session: Session, input_id: int | None) -> int:
    """Let what a restore held go: all of it, or that of an input's visit. Gives the count of deliveries."""
    released = IS_IN_DOUBT
    if input_id is not None:
        visit_id = session.scalar(select(Result.visit_id).join(Input).where(Input.id == input_id))
        if visit_id is None:
            raise InputError(f"Input {input_id} is unknown, or has no result: see `gumline status`.")
        of_visit = select(Revision.id).join(Result).where(Result.visit_id == visit_id)
        released &= Delivery.revision_id.in_(of_visit)
    return send_now(session, released)


def _was_taken_after(scan: Result, moment: float) -> bool:
    """Only if its header says so. A bare date counts as that day's start."""
    acquired = scan.revisions[-1].record["header"]["acquired"]
    if not acquired:
        return False
    earliest = datetime.fromtimestamp(moment + _CLOCK_ERROR_SECONDS, UTC).astimezone()
    taken = datetime.fromisoformat(acquired)
    return taken.replace(tzinfo=taken.tzinfo or earliest.tzinfo) > earliest


def _day_of(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC).astimezone():%Y-%m-%d}"


def _hold(session: Session, which: ColumnElement[bool]) -> int:
    held = update(Delivery).where(which, IS_UNSENT).values(state=DeliveryState.HELD, reason=None)
    return len(session.scalars(held.returning(Delivery.id)).all())


def _first_free_number(restored_at: float) -> int:
    """From the clock, so that a second restore of the same backup also passes the first one's numbers."""
    return int(restored_at - _NUMBERS_START) // 60


def _carry_over(session: Session, revision: Revision, restored_at: float) -> None:
    """The same record and the same files, bound for no destination."""
    number = max(_first_free_number(restored_at), revision.number + 1)
    session.add(
        Revision(
            result_id=revision.result_id,
            number=number,
            created_at=time.time(),
            author=CARRIER,
            folder=revision.folder,
            record=revision.record | {"revision": revision.record["revision"] | {"number": number}},
            outputs=[Output(sop_uid=each.sop_uid, path=each.path) for each in revision.outputs],
        )
    )
