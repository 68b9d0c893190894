"""What each PACS has: of a result's objects, and of its images."""

from collections.abc import Mapping

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from node.config.site_file import Pacs
from node.store.tables import (
    DeclinedClass,
    Delivery,
    DeliveryState,
    Input,
    Receipt,
    ReceiptState,
    Result,
    Revision,
    Thinning,
)


def read_receipts(session: Session, name: str, result_id: int) -> dict[str, ReceiptState]:
    """By the object's UID."""
    receipts = session.scalars(select(Receipt).filter_by(result_id=result_id, destination=name))
    return {each.sop_uid: each.state for each in receipts}


def write_receipts(
    session: Session, name: str, result_id: int, states: Mapping[str, ReceiptState | None]
) -> None:
    own = {"result_id": result_id, "destination": name}
    session.execute(delete(Receipt).filter_by(**own).where(Receipt.sop_uid.in_(states)))
    session.add_all(Receipt(**own, sop_uid=uid, state=state) for uid, state in states.items() if state)


def doubt_unsent(session: Session, name: str, revision: Revision) -> None:
    """What was not there may be now, so a withdrawal lists it."""
    known = read_receipts(session, name, revision.result_id)
    offered = {each.sop_uid: ReceiptState.OFFERED for each in revision.outputs if each.sop_uid not in known}
    write_receipts(session, name, revision.result_id, offered)


def doubt_stored(session: Session, name: str, revision: Revision) -> None:
    """What was there may be gone, so it is sent again."""
    known = read_receipts(session, name, revision.result_id)
    stored = (each.sop_uid for each in revision.outputs if known.get(each.sop_uid) is ReceiptState.STORED)
    write_receipts(session, name, revision.result_id, dict.fromkeys(stored, ReceiptState.OFFERED))


def note_classes(session: Session, name: str, is_declined: Mapping[str, bool]) -> None:
    """By the name of each class that was offered."""
    session.execute(
        delete(DeclinedClass).filter_by(destination=name).where(DeclinedClass.name.in_(is_declined))
    )
    session.add_all(DeclinedClass(destination=name, name=each) for each in is_declined if is_declined[each])


def is_thinned(session: Session, result: Result) -> bool:
    """Whether retention has deleted its large objects."""
    return bool(
        session.scalar(select(Thinning.id).join(Revision).where(Revision.result_id == result.id).limit(1))
    )


def came_from(pacs: Pacs, received: Input) -> bool:
    return pacs.ae_title == received.sender and not received.is_from_pages


def image_states(session: Session, pacs: Pacs, result: Result) -> set[DeliveryState | None]:
    """Of the deliveries of its images, where the PACS lacks them. None is for one that was never queued."""
    # Filtered here: given the destination, SQLite would read all that was ever sent there.
    queued = select(Delivery.input_id, Delivery.destination, Delivery.state).join(Input)
    rows = session.execute(queued.where(Input.result_id == result.id))
    states = {input_id: state for input_id, name, state in rows if name == pacs.name}
    return {states.get(each.id) for each in result.inputs if not came_from(pacs, each)} - {DeliveryState.SENT}
