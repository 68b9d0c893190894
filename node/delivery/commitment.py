"""Storage Commitment as user: ask an archive whether it keeps the originals that it was sent."""

import logging
import threading
import time
from functools import partial

from pydicom.uid import generate_uid
from pynetdicom import build_context, evt
from pynetdicom.events import Event
from pynetdicom.sop_class import StorageCommitmentPushModel, StorageCommitmentPushModelInstance

from dicom_io.errors import InputError
from dicom_io.messages.commitment import REQUEST_ACTION, Instance, encode_request, read_answer
from node.config.site_file import Config, DicomDestination
from node.delivery.dicom import class_and_syntax
from node.network.associations import PLAIN_SYNTAXES, Link, calling, peer_of
from node.store.commitment.asking import due_questions, open_question, record_answer, unanswered
from node.store.database import Database
from node.store.tables import Delivery, InputState

LINGER_SECONDS = 3.0  # for an answer on the same association; a later one comes on a new one

_INSTANCES_A_REQUEST = 256
_SUCCESS, _PROCESSING_FAILURE = 0x0000, 0x0110

_log = logging.getLogger(__name__)


def ask(config: Config, database: Database, archive: DicomDestination) -> None:
    """The question is recorded before it is put, so that its answer is known after a restart too."""
    transaction_uid, instances = generate_uid(None), set()
    with database.writing() as session:
        for delivery in due_questions(session, archive.name, _INSTANCES_A_REQUEST):
            if instance := _instance(config, delivery):
                open_question(delivery, transaction_uid)
                instances.add(instance)
            else:
                delivery.ask_at = None
    if not instances:
        return
    contexts = [build_context(StorageCommitmentPushModel, PLAIN_SYNTAXES)]
    handlers = {evt.EVT_N_EVENT_REPORT: partial(take_answer, config, database, archive.ae_title)}
    with calling(config.dicom.ae_title, peer_of(archive), contexts, handlers=handlers) as link:
        if not (problem := _put_question(link, transaction_uid, sorted(instances))):
            _linger(link, database, transaction_uid)
            return
    _log.warning("Could not ask %s for Storage Commitment. %s", archive.name, problem)
    with database.writing() as session:
        for delivery in unanswered(session, transaction_uid):
            delivery.reason = problem


def take_answer(config: Config, database: Database, archive_title: str, event: Event) -> tuple[int, None]:
    """For EVT_N_EVENT_REPORT. Only the archive that was asked knows the transaction's random UID."""
    names = {
        each.name for each in config.destinations if each.kind == "dicom" and each.ae_title == archive_title
    }
    transaction_uid, verdicts = read_answer(event.event_information)
    if not names or not transaction_uid:
        return _PROCESSING_FAILURE, None
    with database.writing() as session:
        for delivery in unanswered(session, transaction_uid):
            if delivery.destination in names:
                record_answer(session, delivery, verdicts)
    return _SUCCESS, None


def _instance(config: Config, delivery: Delivery) -> Instance | None:
    """As it was sent. None if the node no longer has it."""
    original = delivery.input
    if original is None or original.state is InputState.REPLACED or original.removed_at:
        return None
    try:
        return Instance(class_and_syntax(config.data_dir / original.path)[0], original.sop_uid)
    except InputError:
        return None


def _put_question(link: Link, transaction_uid: str, instances: list[Instance]) -> str | None:
    """Gives the problem, if there is one."""
    if not link.association.is_established:
        return link.problem() or "The destination does not accept Storage Commitment."
    response, _ = link.association.send_n_action(
        encode_request(transaction_uid, instances),
        REQUEST_ACTION,
        StorageCommitmentPushModel,
        StorageCommitmentPushModelInstance,
    )
    if (status := response.get("Status")) is None:
        return "The destination did not respond to a Storage Commitment request."
    return f"The destination refused a Storage Commitment request ({status:04X})." if status else None


def _linger(link: Link, database: Database, transaction_uid: str) -> None:
    """The answer may reach another process, so it is looked for in the records."""
    deadline = time.monotonic() + LINGER_SECONDS
    while link.association.is_established and time.monotonic() < deadline:
        with database.reading() as session:
            if not unanswered(session, transaction_uid):
                break
        time.sleep(0.05)
    if link.association.is_established:  # the response to the answer goes before the release
        has_responded = threading.Event()
        link.association.dimse.between_messages(has_responded.set)
        has_responded.wait(LINGER_SECONDS)
