"""Records to rows and back."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.header import Header
from dicom_io.writing.summary import format_value
from node.config.site_file import Destination
from node.results.file_names import REJECTION_NOTE
from node.results.record import Record, RecordT, ScanRecord, Stored, VisitRecord
from node.store.errors import StaleError
from node.store.outbox import add_delivery, cancel_unsent
from node.store.patients import mended_identity
from node.store.queue import Job, enqueue
from node.store.routing import reported_results, route_revision
from node.store.store import Store
from node.store.tables import MENDER, WITHDRAWN, Delivery, Output, Result, ResultKind, Review, Revision
from node.store.visits import reopen, touch_result

_SCAN, _VISIT = TypeAdapter(ScanRecord), TypeAdapter(VisitRecord)

Made = TypeVar("Made")


@contextmanager
def committing_revision(
    store: Store,
    result_id: int,
    number: int,
    make: Callable[[Path], Made],
    check: Callable[[Result], None],
    author: str | None = None,
) -> Iterator[tuple[Session, Result, Made]]:
    """The one way in which a revision comes to be: its files, then a transaction, which the block joins.

    `make` fills a new folder. What it gives becomes the revision if it is a record. `check` raises StaleError
    if the result has changed meanwhile.
    """
    folder = store.files.new_revision_folder(result_id, number)
    try:
        if isinstance(made := make(store.files.root / folder), Record):
            store.files.sync_folder(folder)
    except BaseException:
        store.files.discard_folder(folder)
        raise
    try:
        with store.database.writing() as session:
            if (result := session.get(Result, result_id)) is None:
                raise StaleError("This scan is being analysed again: open it from the worklist.")
            check(result)
            if isinstance(made, Record):
                add_revision(session, result, made, folder, store.config.destinations, author)
            yield session, result, made
    except StaleError:  # after any other error the commit may have happened, and the folder must stay
        store.files.discard_folder(folder)
        raise


def add_revision(
    session: Session,
    result: Result,
    record: Record,
    folder: Path,
    destinations: Iterable[Destination],
    author: str | None = None,
) -> None:
    """Record a revision whose files are in `folder`, and put it in the outbox in place of older ones."""
    # The visit's report quotes this result, so it is out of date too.
    outdated = (
        Result.visit_id == result.visit_id,
        (Result.id == result.id) | (Result.kind == ResultKind.VISIT),
    )
    # A withdrawal goes all the same: a gate may hold back what follows it, and only it hides the old objects.
    withdraws = (Result.kind == ResultKind.SCAN) & Revision.outputs.any(Output.path.endswith(REJECTION_NOTE))
    older = select(Revision.id).join(Result).where(*outdated, ~withdraws)
    cancel_unsent(session, Delivery.revision_id.in_(older))
    names = route_revision(session, result, destinations)

    revision = Revision(
        result_id=result.id,
        number=record.revision.number,
        created_at=time.time(),
        author=author,
        folder=folder.as_posix(),
        record=to_jsonable_python(record),
        outputs=[
            Output(sop_uid=uid, path=(folder / name).as_posix()) for name, uid in record.dicom_files.items()
        ],
    )
    session.add(revision)
    is_unsigned = not record.revision.is_reviewed
    for name in names:
        add_delivery(session, Delivery(destination=name, revision=revision, is_unsigned=is_unsigned))
    result.status = result.reason = None
    if isinstance(record, ScanRecord):
        _describe(result, record)
        touch_result(session, result.visit, ResultKind.VISIT, key="")
        if author is None or record.revision.withdrawal:
            result.warning = None
        if author != MENDER and needs_reissue(result, record):  # the details were mended while it was made
            enqueue(session, Job.REISSUE, result.id)
    if author:  # so that a run of reviews makes one visit report
        reopen(session, result.visit)


def needs_reissue(result: Result, record: ScanRecord) -> bool:
    mended = mended_identity(result.inputs[0]) if result.inputs else None
    return mended is not None and not record.revision.withdrawal and not mended.is_in(record.header)


def latest_scan(result: Result, data_dir: Path) -> Stored[ScanRecord] | None:
    return _latest(result, data_dir, _SCAN)


def latest_visit(result: Result, data_dir: Path) -> Stored[VisitRecord] | None:
    return _latest(result, data_dir, _VISIT)


def scans_of_visit(session: Session, visit_id: int, data_dir: Path) -> list[Stored[ScanRecord]]:
    """Those that its report covers, which is all of them unless routing rules differ among them."""
    results = reported_results(session, visit_id)
    return [scan for result in results if (scan := latest_scan(result, data_dir))]


def headers_of(session: Session, revision: Revision) -> tuple[list[Header], list[Header]]:
    """Of each scan whose values the revision holds, and of each that is withdrawn."""
    if revision.result.kind is ResultKind.SCAN:
        records = [_SCAN.validate_python(revision.record)]
    else:
        records = [scan.record for scan in scans_of_visit(session, revision.result.visit_id, Path())]
    standing = [each.header for each in records if not each.revision.withdrawal]
    return standing, [each.header for each in records if each.revision.withdrawal]


def _describe(result: Result, record: ScanRecord) -> None:
    result.title = record.title
    if record.revision.withdrawal:
        result.review, result.status, result.headline = Review.REJECTED, WITHDRAWN, ""
        return
    result.review = Review.SIGNED if record.revision.signatures else Review.UNSIGNED
    result.status, result.reason = record.status, record.reason
    result.headline = "" if record.reason else format_value(record.measurements[0])


def _latest(result: Result, data_dir: Path, adapter: TypeAdapter[RecordT]) -> Stored[RecordT] | None:
    if not result.revisions:
        return None
    revision = result.revisions[-1]
    return Stored(adapter.validate_python(revision.record), data_dir / revision.folder)
