"""When a visit closes, and its waiting results become due."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.store.queue import Job, enqueue
from node.store.tables import Input, InputState, Process, Result, ResultKind, ResultState, Visit


@dataclass(frozen=True)
class Traffic:
    """What a receiver knows and the tables do not."""

    quiet_until: float  # now, or when the oldest unfinished instance began to arrive
    open_input_ids: Collection[int]  # the last input of each association that is still open


def touch_result(session: Session, visit: Visit, kind: ResultKind, key: str) -> Result:
    """Find or make a result, and have it made afresh when the visit closes. Only a visit's has no `key`."""
    result = session.scalar(select(Result).where(Result.visit_id == visit.id, Result.key == key))
    result = result or Result(visit_id=visit.id, kind=kind, key=key, changes=0)
    result.state, result.changes = ResultState.WAITING, result.changes + 1
    session.add(result)
    session.flush()
    return result


def make_due(session: Session, result: Result) -> None:
    result.state = ResultState.DUE
    enqueue(session, Job.ANALYSE, result.id)


def reopen(session: Session, visit: Visit) -> None:
    """An image or a review starts its quiet period again."""
    visit.is_closed, visit.changes = False, visit.changes + 1
    enqueue(session, Job.WAIT_FOR_QUIET, visit.id)


def advance(session: Session, visit: Visit) -> None:
    """In a closed visit, its series of B-scans become due, and its report once all else is done."""
    if visit.is_closed:
        undone = session.scalars(
            select(Result).where(Result.visit_id == visit.id, Result.state != ResultState.DONE)
        ).all()
        for result in undone:
            if result.state is ResultState.WAITING and (result.kind is ResultKind.SCAN or len(undone) == 1):
                make_due(session, result)


def may_get_more(session: Session, visit_id: int, quiet_at: float, own: Traffic) -> bool:
    """An instance that is arriving, or has not been looked at, could belong to any visit.

    One that began after the quiet period does not count, or a busy node would never close a visit; nor does
    one that keeps failing. The word of another machine's receiver is a beat old, which only delays a closing.
    """
    others = session.scalars(select(Process).where(Process.quiet_until.is_not(None))).all()
    traffic = [own, *(Traffic(each.quiet_until or 0.0, each.open_input_ids) for each in others)]
    open_ids = [input_id for each in traffic for input_id in each.open_input_ids]
    unseen = select(Input.id).where(
        Input.state == InputState.RECEIVED, Input.reason.is_(None), Input.began_at < quiet_at
    )
    in_transfer = select(Input.id).join(Result).where(Input.id.in_(open_ids), Result.visit_id == visit_id)
    return any(each.quiet_until < quiet_at for each in traffic) or any(
        session.scalar(each.limit(1)) for each in (unseen, in_transfer)
    )
