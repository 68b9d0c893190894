"""When a visit closes."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from node.store.tables import Input, InputState, Process, Result, ResultKind, ResultState, Visit


@dataclass(frozen=True)
class Traffic:
    """What the receiver knows and the tables do not."""

    quiet_until: float  # now, or when the oldest unfinished instance began to arrive
    open_input_ids: Collection[int]  # the last input of each association that is still open


def no_traffic() -> Traffic:
    return Traffic(time.time(), ())


def all_traffic(session: Session, own: Traffic) -> Traffic:
    """With that of the receivers on other machines. Their word is a beat old, which only delays a closing."""
    others = session.scalars(select(Process).where(Process.quiet_until.is_not(None))).all()
    return Traffic(
        min([own.quiet_until, *(each.quiet_until for each in others if each.quiet_until)]),
        [*own.open_input_ids, *(input_id for each in others for input_id in each.open_input_ids)],
    )


def closing_results(session: Session, traffic: Traffic, quiet_seconds: float) -> list[Result]:
    """The waiting results of visits that have been quiet for long enough.

    An instance that is arriving, or has not been looked at, could belong to any visit, so it stops the
    clock at the moment it began. Later ones do not, or a busy node would never close a visit; nor does one
    that keeps failing.
    """
    unseen_since = session.scalar(
        select(func.min(Input.began_at)).where(Input.state == InputState.RECEIVED, Input.reason.is_(None))
    )
    quiet_until = min(traffic.quiet_until, unseen_since or traffic.quiet_until)
    in_transfer = select(Result.visit_id).join(Input).where(Input.id.in_(traffic.open_input_ids))
    in_analysis = select(Result.visit_id).where(Result.state == ResultState.DUE)
    waiting = session.scalars(
        select(Result)
        .join(Visit)
        .where(
            Result.state == ResultState.WAITING,
            Visit.quiet_since + quiet_seconds <= quiet_until,
            Visit.id.not_in(in_transfer),
            Visit.id.not_in(in_analysis),
        )
    ).all()
    # A visit's report waits for its series of B-scans.
    with_series = {result.visit_id for result in waiting if result.kind is ResultKind.SCAN}
    return [
        result for result in waiting if result.kind is ResultKind.SCAN or result.visit_id not in with_series
    ]
