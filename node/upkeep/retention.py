"""Delete images that an archive holds. Records, measurements and what the pages show all stay."""

import logging
import time
from collections.abc import Callable, Iterator

from sqlalchemy import ColumnElement, and_, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from node.results.file_names import EDITING_STATE, SEGMENTATION, SUMMARY_INSTANCE
from node.store import audit
from node.store.commitment.archives import archives_of, is_archived
from node.store.outbox import IS_UNSENT
from node.store.store import Store
from node.store.tables import (
    Delivery,
    DeliveryState,
    Input,
    InputState,
    Result,
    ResultState,
    Review,
    Revision,
    Thinning,
)

DAY_SECONDS = 86_400
_BATCH = 500  # results looked at in one query

_log = logging.getLogger(__name__)


def apply_retention(store: Store) -> Iterator[None]:
    """It yields after each small step, so that the caller can stop."""
    if store.config.keep_days is None:
        return
    before = time.time() - store.config.keep_days * DAY_SECONDS
    yield from _each_result(store, _has_spare_originals(store, before), _remove_originals)
    yield from _each_result(store, _has_spare_objects(store, before), _remove_objects)
    is_spare = (Input.state == InputState.DUPLICATE, Input.removed_at.is_(None), ~_is_needed(store, before))
    with store.database.reading() as session:
        duplicate_ids = session.scalars(select(Input.id).where(*is_spare)).all()
    for input_id in duplicate_ids:
        with store.database.writing() as session:
            if duplicate := session.scalar(select(Input).where(Input.id == input_id, *is_spare)):
                _remove_original(store, session, duplicate)
        yield


def _each_result(
    store: Store, is_due: ColumnElement[bool], remove: Callable[[Store, Session, Result], None]
) -> Iterator[None]:
    """Files go before the commit: after a kill in between, the result is still due, and is finished then."""
    with store.database.reading() as session:
        last_id = session.scalar(select(func.max(Result.id))) or 0
    for first_id in range(1, last_id + 1, _BATCH):
        with store.database.reading() as session:
            in_batch = Result.id.between(first_id, first_id + _BATCH - 1)
            due_ids = session.scalars(select(Result.id).where(in_batch, is_due)).all()
        for result_id in due_ids:
            with store.database.writing() as session:
                if result := session.scalar(select(Result).where(Result.id == result_id, is_due)):
                    remove(store, session, result)
            yield
        yield


def _has_spare_originals(store: Store, before: float) -> ColumnElement[bool]:
    """A series of B-scans goes whole or not at all: part of one could be analysed again as a shorter scan."""
    here = and_(Input.result_id == Result.id, Input.removed_at.is_(None))
    is_needed = (Input.state != InputState.ACCEPTED) | _is_needed(store, before)
    return and_(
        _is_settled(),
        Result.review.is_distinct_from(Review.UNSIGNED),
        Result.review.is_distinct_from(Review.UNSURE),
        Result.warning.is_(None),
        Result.status.is_distinct_from("error"),  # it awaits `gumline retry --input`
        exists().where(here).correlate(Result),
        ~exists().where(here, is_needed).correlate(Result),
    )


def _is_needed(store: Store, before: float) -> ColumnElement[bool]:
    unsent = exists().where(Delivery.input_id == Input.id, IS_UNSENT).correlate(Input)
    return or_(Input.received_at > before, ~is_archived(store.config), unsent)


def _has_spare_objects(store: Store, before: float) -> ColumnElement[bool]:
    latest, sent, later = aliased(Revision), aliased(Revision), aliased(Revision)
    archives = [each.name for each in archives_of(store.config)]
    return and_(
        _is_settled(),
        Result.review.in_((Review.SIGNED, Review.REJECTED)),
        exists()
        .where(
            latest.result_id == Result.id,
            ~exists().where(later.result_id == latest.result_id, later.id > latest.id).correlate(latest),
            ~exists().where(Thinning.revision_id == latest.id).correlate(latest),
            sent.result_id == Result.id,
            sent.folder == latest.folder,  # a restore renumbers a revision, and keeps its folder
            Delivery.revision_id == sent.id,
            Delivery.destination.in_(archives),
            Delivery.state.in_((DeliveryState.SENT, DeliveryState.LEFT_OUT)),
            func.coalesce(Delivery.sent_at, sent.created_at) <= before,
        )
        .correlate(Result),
    )


def _is_settled() -> ColumnElement[bool]:
    unsent = exists().where(Revision.result_id == Result.id, Delivery.revision_id == Revision.id, IS_UNSENT)
    return and_(Result.state == ResultState.DONE, ~unsent.correlate(Result))


def _remove_originals(store: Store, session: Session, result: Result) -> None:
    for received in result.inputs:
        if received.removed_at is None:
            _remove_original(store, session, received)
    for revision in result.revisions:
        (store.files.root / revision.folder / EDITING_STATE).unlink(missing_ok=True)
    _log.info("Retention deleted the originals of result %d", result.id)


def _remove_original(store: Store, session: Session, received: Input) -> None:
    (store.files.root / received.path).unlink(missing_ok=True)
    received.removed_at = time.time()
    audit.add(session, audit.NODE, "deleted", f"input {received.id}", "the original, by retention")


def _remove_objects(store: Store, session: Session, result: Result) -> None:
    latest = result.revisions[-1]
    for revision in result.revisions:
        folder = store.files.root / revision.folder
        for path in (folder / SEGMENTATION, folder / SUMMARY_INSTANCE, *folder.glob("key-image-*.dcm")):
            path.unlink(missing_ok=True)
    session.add(Thinning(revision_id=latest.id))
    audit.add(session, audit.NODE, "deleted", f"result {result.id}", "large DICOM objects, by retention")
    _log.info("Retention deleted the large objects of result %d", result.id)
