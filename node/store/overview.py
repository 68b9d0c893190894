"""What an operator wants to know: how much is in hand, and what needs a person."""

from dataclasses import dataclass, field, replace

from sqlalchemy import ColumnElement, false, func, select
from sqlalchemy.orm import Session

from node.config.site_file import Config, Destination
from node.store.commitment.archives import commits
from node.store.outbox import IS_UNSENT, is_released
from node.store.processes import live_processes
from node.store.restored import IS_IN_DOUBT
from node.store.tables import (
    Base,
    DeclinedClass,
    Delivery,
    DeliveryState,
    Input,
    InputState,
    Result,
    ResultKind,
    ResultState,
    Review,
    Revision,
    Role,
    User,
)

STRAYS = "strays"  # in the data folder: originals that no record names

_LISTED = 20
_IS_STUCK = (Input.state.in_((InputState.RECEIVED, InputState.HELD)), Input.reason.is_not(None))
_FIRSTS = select(func.min(Input.id)).where(*_IS_STUCK).group_by(func.coalesce(Input.hold_key, Input.path))
STUCK_INPUTS = select(Input).where(Input.id.in_(_FIRSTS)).order_by(Input.id)  # one for each decision


@dataclass(frozen=True)
class Outbox:
    sent: int
    pending: int
    awaiting_sign_off: int
    held: int
    problems: dict[str, int]  # each reason, and how many deliveries it stops
    pending_since: float | None = None  # when the oldest pending one was made
    uncommitted: int = 0  # originals that were sent, and whose Storage Commitment is still to come
    stuck_ids: dict[str, list[int]] = field(
        default_factory=dict
    )  # the first deliveries that each reason stops
    declined: list[str] = field(default_factory=list)  # classes, which are left out for it
    left_out_originals: int = 0


@dataclass(frozen=True)
class ListedInput:
    input_id: int
    sender: str
    received_at: float
    file: str
    status: str
    reason: str
    images: int = 1  # that one decision on it settles


@dataclass(frozen=True)
class Overview:
    received: int
    in_progress: int  # inputs and results, open visits' reports among them
    results: dict[str, int]  # by status
    outboxes: dict[str, Outbox]
    held_inputs: list[ListedInput]
    warned: list[ListedInput]  # an input of each result that has a warning
    latest_unmeasured: list[ListedInput]
    unsigned: int
    oldest_unsigned: ListedInput | None
    signers: int
    held_by_restore: int  # deliveries
    restored_visits: list[ListedInput]  # an input of each visit that has any of those
    processes: list[str]
    strays: int

    @property
    def is_idle(self) -> bool:
        return not self.in_progress and not any(outbox.pending for outbox in self.outboxes.values())


def read_overview(session: Session, config: Config) -> Overview:
    by_status = select(Result.status, func.count()).where(Result.status.is_not(None)).group_by(Result.status)
    warned = select(Result).where(Result.warning.is_not(None)).order_by(Result.id).limit(_LISTED)
    unmeasured = select(Result).where(Result.reason.is_not(None)).order_by(Result.id.desc()).limit(_LISTED)
    is_unsigned = Result.review == Review.UNSIGNED
    oldest = session.scalar(select(Result).where(is_unsigned).order_by(Result.id).limit(1))
    return Overview(
        received=_count(session, Input),
        in_progress=_count(session, Input, Input.state == InputState.RECEIVED)
        + _count(session, Result, Result.state.in_((ResultState.WAITING, ResultState.DUE))),
        results={str(status): count for status, count in session.execute(by_status)},
        outboxes={destination.name: _outbox(session, destination) for destination in config.destinations}
        | _orphaned_outboxes(session, config),
        held_inputs=[
            replace(_listed(each, each.state, each.reason), images=count_held_with(session, each))
            for each in session.scalars(STUCK_INPUTS)
        ],
        warned=[
            _listed(_first_input(session, each), each.review, each.warning)
            for each in session.scalars(warned)
        ],
        latest_unmeasured=[
            _listed(_first_input(session, each), each.status or each.state, each.reason)
            for each in session.scalars(unmeasured)
        ],
        unsigned=_count(session, Result, is_unsigned),
        oldest_unsigned=_listed(_first_input(session, oldest), oldest.review, oldest.title)
        if oldest
        else None,
        signers=_count(session, User, User.role == Role.CLINICIAN, User.password_hash.is_not(None)),
        held_by_restore=_count(session, Delivery, IS_IN_DOUBT),
        restored_visits=_restored_visits(session),
        processes=live_processes(session, config),
        strays=sum(1 for _ in (config.data_dir / STRAYS).glob("*")),
    )


def count_held_with(session: Session, held: Input) -> int:
    return _count(session, Input, Input.hold_key == held.hold_key) if held.hold_key else 1


def _restored_visits(session: Session) -> list[ListedInput]:
    visits = select(Result.visit_id).join(Revision).join(Delivery).where(IS_IN_DOUBT)
    firsts = (
        select(func.min(Input.id)).join(Result).where(Result.visit_id.in_(visits)).group_by(Result.visit_id)
    )
    return [
        _listed(each, DeliveryState.HELD, "A newer revision may have gone after the backup.")
        for each in session.scalars(select(Input).where(Input.id.in_(firsts)).order_by(Input.id))
    ]


def _outbox(session: Session, destination: Destination) -> Outbox:
    here = Delivery.destination == destination.name
    pending = (here, Delivery.state == DeliveryState.PENDING)
    is_uncommitted = Delivery.ask_at.is_not(None) if commits(destination) else false()
    stuck = (here, IS_UNSENT | is_uncommitted, Delivery.reason.is_not(None))
    reasons = (
        select(Delivery.reason, func.count())
        .where(*stuck)
        .group_by(Delivery.reason)
        .order_by(func.count().desc())
    )
    made_at = func.coalesce(Revision.created_at, Input.received_at)
    oldest = (
        select(func.min(made_at)).select_from(Delivery).outerjoin(Revision).outerjoin(Input, Delivery.input)
    )
    problems = {str(reason): count for reason, count in session.execute(reasons.limit(_LISTED))}
    ids = select(Delivery.id).where(here, IS_UNSENT).order_by(Delivery.id).limit(_LISTED)
    declined = select(DeclinedClass.name).filter_by(destination=destination.name).order_by(DeclinedClass.name)
    is_left_out = (
        here,
        Delivery.state == DeliveryState.LEFT_OUT,
        Delivery.input.has(Input.state == InputState.ACCEPTED),
    )
    return Outbox(
        sent=_count(session, Delivery, here, Delivery.state == DeliveryState.SENT),
        pending=_count(session, Delivery, *pending, is_released(destination)),
        awaiting_sign_off=_count(session, Delivery, *pending, ~is_released(destination)),
        held=_count(session, Delivery, here, Delivery.state == DeliveryState.HELD),
        problems=problems,
        stuck_ids={each: list(session.scalars(ids.where(Delivery.reason == each))) for each in problems},
        declined=list(session.scalars(declined)),
        left_out_originals=_count(session, Delivery, *is_left_out),
        uncommitted=_count(session, Delivery, here, is_uncommitted),
        pending_since=session.scalar(oldest.where(*pending, is_released(destination))),
    )


def _orphaned_outboxes(session: Session, config: Config) -> dict[str, Outbox]:
    gone = Delivery.destination.not_in([destination.name for destination in config.destinations])
    counts = session.execute(
        select(Delivery.destination, func.count()).where(gone, IS_UNSENT).group_by(Delivery.destination)
    )
    reason = "The site file has no destination of this name: add it again to send these."
    return {name: Outbox(0, 0, 0, count, {reason: count}) for name, count in counts}


def _first_input(session: Session, result: Result) -> Input:
    own = Result.visit_id == result.visit_id if result.kind is ResultKind.VISIT else Result.id == result.id
    return session.scalars(select(Input).join(Result).where(own).order_by(Input.id).limit(1)).one()


def _listed(received: Input, status: str | None, reason: str | None) -> ListedInput:
    return ListedInput(
        received.id, received.sender, received.received_at, received.path, status or "", reason or ""
    )


def _count(session: Session, table: type[Base], *conditions: ColumnElement[bool]) -> int:
    return session.scalars(select(func.count()).select_from(table).where(*conditions)).one()
