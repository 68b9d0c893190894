"""Storage Commitment as provider. A request is a row until the source has acknowledged the answer."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from io import BytesIO

from pydicom import Dataset
from pynetdicom import Association, build_context, build_role, evt
from pynetdicom.dimse_primitives import N_EVENT_REPORT
from pynetdicom.dsutils import encode
from pynetdicom.events import Event
from pynetdicom.sop_class import StorageCommitmentPushModel, StorageCommitmentPushModelInstance
from sqlalchemy import delete, or_, select, update

from dicom_io.messages.commitment import REQUEST_ACTION, Instance, Verdict, encode_answer, read_request
from node.base.repeating import repeating
from node.config.site_file import Config, Source
from node.network.associations import PLAIN_SYNTAXES, SILENCE_SECONDS, Link, Peer, calling
from node.receive.transfers import STORAGE_CLASSES
from node.store import audit
from node.store.commitment.answering import judge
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
        self._config, self._database, self._name = store.config, store.database, store.files.incoming.name
        self._asked_on: dict[int, Association] = {}  # by request
        self._couriers: dict[str, threading.Thread] = {}  # by source, so that a silent one delays no other
        self._stopping = threading.Event()

    @contextmanager
    def answering(self) -> Iterator[None]:
        try:
            with repeating("answering of commitment requests", self._look, LOOK_SECONDS):
                yield
        finally:
            self._stopping.set()
            for thread in self._couriers.values():
                thread.join(1)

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
            request.receiver, request.not_before = self._name, now + FIRST_LOOK_SECONDS
            session.add(request)
            session.flush()
            self._asked_on[request.id] = event.assoc
        return _SUCCESS, None

    def _look(self) -> None:
        """Its own requests, and those of receivers that are gone."""
        own = CommitmentRequest.receiver == self._name
        due = select(CommitmentRequest).where(
            CommitmentRequest.not_before <= time.time(),
            or_(own, CommitmentRequest.receiver.not_in(select(Process.name))),
        )
        with self._database.reading() as session:
            requests = session.scalars(due.order_by(CommitmentRequest.not_before).limit(256)).all()
        for sender in {each.sender for each in requests}:
            if sender not in self._couriers or not self._couriers[sender].is_alive():
                ids = [each.id for each in requests if each.sender == sender]
                self._couriers[sender] = threading.Thread(
                    target=self._attend_all, args=(ids,), name="commitment", daemon=True
                )
                self._couriers[sender].start()

    def _attend_all(self, request_ids: list[int]) -> None:
        for request_id in request_ids:
            if self._stopping.is_set():
                return
            try:
                self._attend(request_id)
            except Exception:  # such as the database: the row stays
                _log.exception("Commitment request %d will be tried again", request_id)

    def _attend(self, request_id: int) -> None:
        this = CommitmentRequest.id == request_id
        with self._database.writing() as session:  # first, so that no failure below makes a busy loop
            if not (request := session.get(CommitmentRequest, request_id)):
                return
            age_seconds, instances = time.time() - request.received_at, request.instances
            wait_seconds = min(max(LOOK_SECONDS, age_seconds / 4), _LONGEST_WAIT_SECONDS)
            later = {"receiver": self._name, "not_before": time.time() + wait_seconds}
            session.execute(update(CommitmentRequest).where(this).values(later))
        with self._database.reading() as session:
            asked = [Instance(*each) for each in instances]
            found = judge(session, self._config, asked, STORAGE_CLASSES, request.sender)
        if request.is_duplicate:
            found = dict.fromkeys(found, Verdict.DUPLICATE_TRANSACTION)
        if None in found.values() and age_seconds < ARCHIVING_SECONDS:
            return
        verdicts = {key: Verdict.PROCESSING_FAILURE if each is None else each for key, each in found.items()}

        answer = encode_answer(request.transaction_uid, verdicts)
        association = self._asked_on.pop(request_id, None)
        is_heard = association is not None and self._answer_on(association, *answer)
        problem = None if is_heard else self._call_back(request.sender, *answer)
        if problem and age_seconds < ANSWERING_SECONDS:
            _log.warning("%s has not had the answer to its commitment request. %s", request.sender, problem)
            return
        committed = sum(each is Verdict.COMMITTED for each in verdicts.values())
        detail = f"{committed} of {len(verdicts)} instances, for {request.sender}"
        with self._database.writing() as session:
            session.execute(delete(CommitmentRequest).where(this))
            action = "gave up answering" if problem else "committed"
            audit.add(session, audit.NODE, action, f"commitment request {request_id}", detail)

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
        source = next((each for each in self._config.sources if each.ae_title == sender and each.port), None)
        if self._stopping.is_set():
            return "The node is stopping."
        if not source:
            return "Give the source's host and port in the site file."
        with calling_back(self._config, source) as link:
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
