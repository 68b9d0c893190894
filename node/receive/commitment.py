"""Storage Commitment as provider. A request is a row until the source has acknowledged the answer."""

import logging
import threading
import time
from contextlib import AbstractContextManager
from io import BytesIO

from pydicom import Dataset
from pynetdicom import Association, build_context, build_role, evt
from pynetdicom.dimse_primitives import N_EVENT_REPORT
from pynetdicom.dsutils import encode
from pynetdicom.events import Event
from pynetdicom.sop_class import StorageCommitmentPushModel, StorageCommitmentPushModelInstance
from sqlalchemy import delete, select

from dicom_io.messages.commitment import REQUEST_ACTION, Instance, encode_answer, read_request
from dicom_io.messages.verdicts import Verdict
from node.config.site_file import Config, Source
from node.network.associations import PLAIN_SYNTAXES, SILENCE_SECONDS, Link, Peer, calling
from node.receive.transfers import STORAGE_CLASSES
from node.store import audit
from node.store.commitment.answering import judge
from node.store.queue import Job, enqueue
from node.store.store import Store
from node.store.tables import CommitmentRequest, Process

ARCHIVING_SECONDS = 24 * 3600  # after this, what no archive holds yet has failed
ANSWERING_SECONDS = 7 * 24 * 3600
FIRST_LOOK_SECONDS = 1.0  # most sources release at once, and an answer must not cross that
LOOK_SECONDS = 0.5

_LONGEST_WAIT_SECONDS = 300.0
# PS3.7 C.5
_SUCCESS, _NO_SUCH_INSTANCE, _INVALID_ARGUMENT, _NO_SUCH_ACTION = 0x0000, 0x0112, 0x0115, 0x0123
_REPORT_RESPONSE = 0x8100  # PS3.7 table 10.3-2

_log = logging.getLogger(__name__)


class Provider:
    def __init__(self, store: Store) -> None:
        self._store, self._database, self._name = store, store.database, store.files.process_name
        self._asked_on: dict[int, Association] = {}  # by request
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def on_request(self, event: Event) -> tuple[int, None]:
        """For EVT_N_ACTION."""
        if event.action_type != REQUEST_ACTION:
            return _NO_SUCH_ACTION, None
        if event.request.RequestedSOPInstanceUID != StorageCommitmentPushModelInstance:
            return _NO_SUCH_INSTANCE, None
        transaction_uid, instances = read_request(event.action_information)
        if not transaction_uid or not instances or not all(map(all, instances)):
            return _INVALID_ARGUMENT, None
        named = {"sender": event.assoc.requestor.ae_title.strip(), "transaction_uid": transaction_uid}
        listed, now = [list(each) for each in instances], time.time()
        with self._database.writing() as session:
            earlier = session.scalars(select(CommitmentRequest).filter_by(**named)).all()
            request = next((each for each in earlier if each.instances == listed), None) or CommitmentRequest(
                **named, instances=listed, is_duplicate=bool(earlier), received_at=now
            )
            request.receiver, is_new = self._name, request.id is None
            session.add(request)
            session.flush()
            self._asked_on[request.id] = event.assoc
            keys = (request.sender, request.id, not is_new)
            enqueue(session, Job.ANSWER_SOURCE, *keys, wait_seconds=FIRST_LOOK_SECONDS)
        return _SUCCESS, None

    def answer(self, sender: str, request_id: int, is_repeat: bool = False) -> None:
        """The job. It looks again after a quarter of the time that the request has waited.

        A source that asks again gets one more look, while its association is open.
        """
        with self._database.reading() as session:
            if not (request := session.get(CommitmentRequest, request_id)):
                return
            age_seconds, asked = (
                time.time() - request.received_at,
                [Instance(*each) for each in request.instances],
            )
            living = select(Process.id).where(Process.name == request.receiver, Process.name != self._name)
            is_anothers = session.scalar(living) is not None
            found = {} if is_anothers else judge(session, self._store.config, asked, STORAGE_CLASSES, sender)
        if is_anothers or not (self._try_to_answer(request, found, age_seconds) or is_repeat):
            wait_seconds = min(
                max(LOOK_SECONDS, 0 if is_anothers else age_seconds / 4), _LONGEST_WAIT_SECONDS
            )
            with self._database.writing() as session:
                enqueue(session, Job.ANSWER_SOURCE, sender, request_id, is_repeat, wait_seconds=wait_seconds)

    def _try_to_answer(
        self, request: CommitmentRequest, found: dict[Instance, Verdict | None], age_seconds: float
    ) -> bool:
        if request.is_duplicate:
            found = dict.fromkeys(found, Verdict.DUPLICATE_TRANSACTION)
        if None in found.values() and age_seconds < ARCHIVING_SECONDS:
            return False
        verdicts = {key: Verdict.PROCESSING_FAILURE if each is None else each for key, each in found.items()}

        answer = encode_answer(request.transaction_uid, verdicts)
        association = self._asked_on.pop(request.id, None)
        is_heard = association is not None and self._answer_on(association, *answer)
        problem = None if is_heard else self._call_back(request.sender, *answer)
        if problem and age_seconds < ANSWERING_SECONDS:
            _log.warning("%s has not had the answer to its commitment request. %s", request.sender, problem)
            return False
        committed = sum(each is Verdict.COMMITTED for each in verdicts.values())
        detail = f"{committed} of {len(verdicts)} instances, for {request.sender}"
        with self._database.writing() as session:
            session.execute(delete(CommitmentRequest).where(CommitmentRequest.id == request.id))
            action = "gave up answering" if problem else "committed"
            audit.add(session, audit.NODE, action, f"commitment request {request.id}", detail)
        return True

    def _answer_on(self, association: Association, answer: Dataset, event_type: int) -> bool:
        """`send_n_event_report` would take the source's next request for the response, and miss a release."""
        contexts = (each for each in association.accepted_contexts if each.as_scp)
        context = next(
            (each for each in contexts if each.abstract_syntax == StorageCommitmentPushModel), None
        )
        if not association.is_established or context is None:
            return False
        report, responded = N_EVENT_REPORT(), threading.Event()
        report.MessageID, report.EventTypeID = 1, event_type
        report.AffectedSOPClassUID = StorageCommitmentPushModel
        report.AffectedSOPInstanceUID = StorageCommitmentPushModelInstance
        report.EventInformation = BytesIO(encode(answer, context.transfer_syntax[0].is_implicit_VR, True))
        statuses: list[int] = []

        def on_message(event: Event) -> None:
            if event.message.command_set.CommandField == _REPORT_RESPONSE:
                statuses.append(event.message.command_set.Status)
                responded.set()

        association.bind(evt.EVT_DIMSE_RECV, on_message)
        association.dimse.between_messages(lambda: association.dimse.send_msg(report, context.context_id))
        deadline = time.monotonic() + SILENCE_SECONDS
        while not responded.wait(0.1) and association.is_established and time.monotonic() < deadline:
            if self._stopping.is_set():
                break
        association.unbind(evt.EVT_DIMSE_RECV, on_message)
        return statuses == [_SUCCESS]

    def _call_back(self, sender: str, answer: Dataset, event_type: int) -> str | None:
        """Gives the problem, if there is one."""
        source = next(
            (each for each in self._store.config.sources if each.ae_title == sender and each.port), None
        )
        if self._stopping.is_set():
            return "The node is stopping."
        if not source:
            return "Give the source's host and port in the site file."
        with calling_back(self._store.config, source) as link:
            if not link.association.is_established:
                return link.problem() or "It does not accept Storage Commitment."
            response, _ = link.association.send_n_event_report(
                answer, event_type, StorageCommitmentPushModel, StorageCommitmentPushModelInstance
            )
        status = response.get("Status")
        if status == _SUCCESS:
            return None
        return "It did not respond." if status is None else f"It responded {status:04X}."


def calling_back(config: Config, source: Source) -> AbstractContextManager[Link]:
    """The node calls, and yet is the SCP, so it has to propose that role (PS3.4 J.3.3)."""
    assert source.callback
    peer = Peer(source.ae_title, *source.callback, source.tls)
    contexts = [build_context(StorageCommitmentPushModel, PLAIN_SYNTAXES)]
    roles = [build_role(StorageCommitmentPushModel, scp_role=True)]
    return calling(config.dicom.ae_title, peer, contexts, roles=roles)
