"""Bring a PACS what it lacks of one delivery, and record what became of each object."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom import dcmread
from pydicom.uid import KeyObjectSelectionDocumentStorage
from sqlalchemy.orm import Session

from dicom_io.errors import InputError, reading
from dicom_io.kinds import RESULT_CLASSES
from dicom_io.writing.rejection import listed_in, narrowed
from node.config.site_file import Pacs
from node.delivery.dicom import Sender, class_and_syntax
from node.delivery.stow import WebSender
from node.results.file_names import REJECTION_NOTE, SEGMENTATION
from node.store.outbox import IMAGES_FIRST, Failure, settle
from node.store.receipts import image_states, is_thinned, note_classes, read_receipts, write_receipts
from node.store.restored import is_older_than_restore
from node.store.store import Store
from node.store.tables import Delivery, DeliveryState, ReceiptState, Revision

# dcm4chee's answers to a rejection note: it has the note; it lacks an object; it has rejected one already.
_DUPLICATE_NOTE = 0xA770
_NOTHING_TO_REJECT = {0xA772: None, 0xA774: ReceiptState.REJECTED}
_MOST_UNANSWERED = 2  # in a row. Each may take a minute, and the next attempt starts with the others
_NOTHING_TO_WITHDRAW = Failure("It was never sent what this withdraws.", passing=False, is_declined=True)


@dataclass(frozen=True)
class _Object:
    sop_uid: str
    path: Path
    rejects: tuple[str, ...] = ()  # if it is a rejection note


@dataclass
class _Attempt:
    before: dict[str, ReceiptState]
    receipts: dict[str, ReceiptState | None] = field(default_factory=dict)
    is_declined: dict[str, bool] = field(default_factory=dict)  # by the name of a class
    failures: list[Failure] = field(default_factory=list)
    last_declined: Failure | None = None


def send_original(store: Store, pacs: Pacs, sender: Sender | WebSender, delivery: Delivery) -> Failure | None:
    assert delivery.input
    attempt = _Attempt({})
    failure = _send(sender, store.files.root / delivery.input.path, attempt)
    with store.database.writing() as session:
        note_classes(session, pacs.name, attempt.is_declined)
        settle(session, delivery.id, failure)
    return failure


def send_revision(
    store: Store, pacs: Pacs, sender: Sender | WebSender, delivery_id: int
) -> tuple[bool, Failure | None]:
    """Whether any object was stored, and the failure that says most."""
    with TemporaryDirectory() as folder:
        with store.database.reading() as session:
            revision = session.get_one(Delivery, delivery_id).revision
            assert revision
            result_id, uids = revision.result_id, [each.sop_uid for each in revision.outputs]
            attempt = _Attempt(read_receipts(session, pacs.name, result_id))
            objects = _lacking(session, store.files.root, pacs, revision, attempt, Path(folder))
        if objects and (problem := sender.problem()):
            attempt.failures, objects = [problem], []
        elif objects:
            with store.database.writing() as session:  # so that a kill leaves no object there unknown
                offered = dict.fromkeys((each.sop_uid for each in objects), ReceiptState.OFFERED)
                write_receipts(session, pacs.name, result_id, offered)
        _offer(sender, objects, attempt)
    failure = max(attempt.failures, key=lambda each: (each.passing, each.wait_seconds), default=None)
    has_stored = ReceiptState.STORED in attempt.receipts.values()
    if not has_stored and ReceiptState.STORED not in map(attempt.before.get, uids):
        failure = failure or attempt.last_declined
    with store.database.writing() as session:
        write_receipts(session, pacs.name, result_id, attempt.receipts)
        note_classes(session, pacs.name, attempt.is_declined)
        settle(session, delivery_id, failure)
    return has_stored, failure


def _lacking(
    session: Session, root: Path, pacs: Pacs, revision: Revision, attempt: _Attempt, folder: Path
) -> list[_Object]:
    """Those that got no answer come last. A signed revision carries objects of the one before."""
    is_unknown = not attempt.before and not is_older_than_restore(session, revision.result)
    if is_unknown and revision.record["revision"]["withdrawal"]:
        attempt.failures.append(_NOTHING_TO_WITHDRAW)
        return []
    objects: list[_Object] = []
    for output in revision.outputs:
        path, state = root / output.path, attempt.before.get(output.sop_uid)
        if state not in (None, ReceiptState.OFFERED) or (
            not path.exists() and is_thinned(session, revision.result)
        ):
            continue
        try:
            if RESULT_CLASSES.get(class_and_syntax(path)[0]) in pacs.omit:
                continue
            if path.name == REJECTION_NOTE:
                objects += _notes(path, attempt.before, folder)
            elif path.name != SEGMENTATION or not (states := image_states(session, pacs, revision.result)):
                objects.append(_Object(output.sop_uid, path))
            elif states <= {DeliveryState.PENDING, DeliveryState.HELD}:  # or else they will never be there
                is_passing = DeliveryState.HELD not in states
                attempt.failures.append(Failure(IMAGES_FIRST, is_passing, may_be_its_own=True))
        except InputError as error:
            attempt.failures.append(Failure(str(error), passing=False))
    return sorted(objects, key=lambda each: each.sop_uid in attempt.before)


def _notes(path: Path, receipts: dict[str, ReceiptState], folder: Path) -> Iterator[_Object]:
    """One for all that the PACS has. Each object that it may lack gets its own, which it may refuse."""
    with reading("The rejection note"):
        listed = listed_in(whole := dcmread(path))
    stored = tuple(each for each in listed if receipts.get(each) is ReceiptState.STORED)
    for rejects in filter(
        None, (stored, *((each,) for each in listed if receipts.get(each) is ReceiptState.OFFERED))
    ):
        note = narrowed(whole, rejects)
        note.save_as(folder / note.SOPInstanceUID, enforce_file_format=True)
        yield _Object(note.SOPInstanceUID, folder / note.SOPInstanceUID, rejects)


def _offer(sender: Sender | WebSender, objects: list[_Object], attempt: _Attempt) -> None:
    """Every one is tried: a PACS that refuses segmentations still gets the summary."""
    attempt.receipts = {each.sop_uid: attempt.before.get(each.sop_uid) for each in objects}
    unanswered = 0
    for each in objects:
        failure = _send(sender, each.path, attempt)
        unanswered = unanswered + 1 if failure and failure.may_have_arrived else 0
        if failure is None:
            attempt.receipts[each.sop_uid] = ReceiptState.STORED
            attempt.receipts |= dict.fromkeys(each.rejects, ReceiptState.REJECTED)
        elif len(each.rejects) == 1 and failure.status in _NOTHING_TO_REJECT:
            attempt.receipts[each.rejects[0]] = _NOTHING_TO_REJECT[failure.status]
        elif each.rejects and failure.status in _NOTHING_TO_REJECT:  # each gets its own note next time
            attempt.receipts |= dict.fromkeys(each.rejects, ReceiptState.OFFERED)
            attempt.failures.append(replace(failure, passing=True, may_be_its_own=True))
        elif failure.is_declined:
            attempt.last_declined = failure
        else:
            attempt.failures.append(failure)
            if failure.may_have_arrived:
                attempt.receipts[each.sop_uid] = ReceiptState.OFFERED
            if unanswered >= _MOST_UNANSWERED or failure.wait_seconds > 0:
                return


def _send(sender: Sender | WebSender, path: Path, attempt: _Attempt) -> Failure | None:
    failure = sender.send(path)
    if failure and failure.status == _DUPLICATE_NOTE:  # for any other object, it means "out of resources"
        failure = None if class_and_syntax(path)[0] == KeyObjectSelectionDocumentStorage else failure
    if failure is None or failure.is_declined:
        attempt.is_declined[class_and_syntax(path)[0].name] = failure is not None
    return failure
