"""Storage Commitment in both roles, against peers that pynetdicom makes."""

import queue
import threading
import time
from contextlib import contextmanager

import pytest
from pydicom import uid
from pynetdicom import AE, build_context, build_role, evt
from pynetdicom.sop_class import StorageCommitmentPushModel as Commitment
from pynetdicom.sop_class import StorageCommitmentPushModelInstance as TheInstance
from sqlalchemy import update

from dicom_io.elements import assign
from dicom_io.messages.commitment import Instance
from dicom_io.messages.verdicts import Verdict
from node.delivery import commitment as user
from node.receive import commitment as provider
from node.receive.transfers import STORAGE_CLASSES
from node.store.commitment.answering import judge
from node.store.queue import Job, Queue, enqueue
from node.store.tables import AuditEvent, CommitmentRequest, Delivery, DeliveryState, Input
from tests.support import network
from tests.support.datasets import item, not_ours, photo_dataset
from tests.support.network import LOOPBACK, archived, lone_clinic, pacs_at, receiving
from tests.support.processes import free_port, wait_for

CT = uid.CTImageStorage


@pytest.fixture(autouse=True)
def _no_patience(monkeypatch):
    monkeypatch.setattr(provider, "FIRST_LOOK_SECONDS", 0)
    monkeypatch.setattr(provider, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(user, "LINGER_SECONDS", 0.1)


def reference(sop_uid, sop_class=CT, **more):
    return item(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=sop_uid, **more)


def change_deliveries(clinic, **values):
    with clinic.database.writing() as session:
        session.execute(update(Delivery).values(**values))


class Scanner:
    def __init__(self):
        self.answers, self.entity = queue.Queue(), AE("SCANNER")
        self.entity.add_supported_context(Commitment, scu_role=False, scp_role=True)
        self.handlers = {evt.EVT_N_EVENT_REPORT: self._hear}

    def _hear(self, event):
        answer = event.event_information
        outcomes = {each.ReferencedSOPInstanceUID: 0 for each in answer.get("ReferencedSOPSequence", [])}
        outcomes |= {
            each.ReferencedSOPInstanceUID: each.FailureReason for each in answer.get("FailedSOPSequence", [])
        }
        self.answers.put((answer.TransactionUID, event.event_type, outcomes))
        return 0, None

    @contextmanager
    def asking(self, clinic):
        association = self.entity.associate(
            LOOPBACK,
            clinic.config.dicom.port,
            [build_context(Commitment)],
            "GUMLINE",
            evt_handlers=[*self.handlers.items()],
        )

        def ask(transaction_uid, *references, action=1):
            request = item(TransactionUID=transaction_uid, ReferencedSOPSequence=list(references))
            return association.send_n_action(request, action, Commitment, TheInstance)[0].Status

        yield ask
        association.release()
        assert association.is_released


def test_a_source_is_answered_on_its_own_association_once_the_archive_has_the_image(tmp_path):
    scanner, sent = Scanner(), not_ours()
    with lone_clinic(tmp_path, destinations=[pacs_at(free_port())]) as clinic, receiving(clinic):
        clinic.receive(sent)
        clinic.admit()
        with scanner.asking(clinic) as ask:
            assert (ask("1.1"), ask("1.1", reference("1.9"), action=2)) == (0x0115, 0x0123)
            assert ask("1.1", reference(sent.SOPInstanceUID)) == 0
            assert ask("1.1", reference("1.9")) == 0
            assert scanner.answers.get(timeout=30) == ("1.1", 2, {"1.9": 0x0131})
            wait_for(lambda: len(clinic.rows(CommitmentRequest)) == 1)
            assert scanner.answers.empty()
            change_deliveries(clinic, state=DeliveryState.SENT)
            assert scanner.answers.get(timeout=30) == ("1.1", 1, {sent.SOPInstanceUID: 0})
            wait_for(lambda: not clinic.rows(CommitmentRequest))
        assert clinic.rows(AuditEvent)[-1].detail == "1 of 1 instances, for SCANNER"


def test_an_answer_outlasts_a_restart_and_a_source_that_is_off(tmp_path, caplog, monkeypatch):
    scanner, sent, port = Scanner(), not_ours(), free_port()
    sources = [{"ae_title": "SCANNER", "host": LOOPBACK, "port": port}]
    with lone_clinic(tmp_path, sources=sources, destinations=[pacs_at(free_port())]) as clinic:
        clinic.receive(sent)
        clinic.admit()
        with receiving(clinic), scanner.asking(clinic) as ask:
            assert ask("1.1", reference(sent.SOPInstanceUID), reference("1.9")) == 0
        with clinic.database.writing() as session:
            session.execute(update(CommitmentRequest).values(receiver="a process that has ended"))
        monkeypatch.setattr(provider, "ARCHIVING_SECONDS", 0)  # the archive stayed down
        with receiving(clinic):
            wait_for(lambda: "SCANNER has not had the answer" in caplog.text, 30)
            with network.running(scanner.entity, scanner.handlers, port):
                assert scanner.answers.get(timeout=30) == (
                    "1.1",
                    2,
                    {sent.SOPInstanceUID: 0x0110, "1.9": 0x0112},
                )
                wait_for(lambda: not clinic.rows(CommitmentRequest))


def test_each_instance_gets_the_verdict_that_its_copies_deserve(tmp_path):
    destinations = [
        pacs_at(104, commitment=True),
        pacs_at(105, name="viewer", ae_title="VIEWER", archive=False),
    ]
    with lone_clinic(tmp_path, destinations=destinations) as clinic:

        def verdict(dataset, sop_class=CT, requester="SCANNER"):
            with clinic.database.reading() as session:
                asked = Instance(sop_class, dataset.SOPInstanceUID)
                return judge(session, clinic.config, [asked], STORAGE_CLASSES, requester)[asked]

        image, from_pacs, from_viewer = (not_ours(id=name) for name in "ABC")
        assert verdict(image) is Verdict.NO_SUCH_INSTANCE
        clinic.receive(image)
        assert verdict(image) is None
        clinic.receive(from_pacs, sender="PACS")
        clinic.receive(from_viewer, sender="VIEWER")
        clinic.admit()
        assert (verdict(from_pacs), verdict(from_viewer)) == (None, None)
        change_deliveries(clinic, state=DeliveryState.HELD)
        assert verdict(image) is Verdict.PROCESSING_FAILURE
        change_deliveries(clinic, state=DeliveryState.SENT, ask_at=1.0)
        assert verdict(image) is None
        change_deliveries(clinic, committed_at=1.0, ask_at=None)
        clinic.receive(image)
        clinic.admit()
        assert verdict(image) is verdict(from_pacs) is Verdict.COMMITTED
        assert verdict(from_pacs, requester="PACS") is Verdict.PROCESSING_FAILURE
        assert verdict(image, uid.MRImageStorage) is Verdict.CLASS_CONFLICT
        assert verdict(image, "1.2.3") is Verdict.CLASS_NOT_SUPPORTED
        clinic.receive(assign(not_ours(id="D"), SOPInstanceUID=image.SOPInstanceUID))
        clinic.admit()
        assert verdict(image) is Verdict.PROCESSING_FAILURE

        clinic.change_destination("pacs", commitment=False)
        clinic.receive(trusted := not_ours(id="E"), sender="PACS")
        clinic.admit()
        assert verdict(trusted) is Verdict.COMMITTED
        assert verdict(trusted, requester="PACS") is Verdict.PROCESSING_FAILURE
        with clinic.database.writing() as session:
            session.execute(update(Input).values(is_from_pages=True))
        assert verdict(trusted) is Verdict.PROCESSING_FAILURE


def test_a_good_copy_is_not_archived_by_a_pacs_that_had_the_damaged_one(tmp_path):
    good, other = photo_dataset(), not_ours()
    with lone_clinic(tmp_path, destinations=[pacs_at(104)]) as clinic:
        for copy, is_archived_then in (
            (assign(photo_dataset(), PixelData=b"\0\0"), [1]),
            (good, [1]),
            (other, [1, 3]),
        ):
            clinic.receive(copy)
            clinic.admit()
            change_deliveries(clinic, state=DeliveryState.SENT, sent_at=1.0)
            assert archived(clinic) == is_archived_then
            with clinic.database.reading() as session:
                asked = Instance(good.SOPClassUID, good.SOPInstanceUID)
                assert judge(session, clinic.config, [asked], STORAGE_CLASSES, "SCANNER") == {
                    asked: Verdict.PROCESSING_FAILURE
                }


class Archive:
    def __init__(self):
        self.stored, self.requests, self.answers_at_once, self.entity = [], [], False, AE("PACS")
        for sop_class in (CT, Commitment):
            self.entity.add_supported_context(sop_class)
        self.handlers = {
            evt.EVT_C_STORE: self._store,
            evt.EVT_N_ACTION: self._note,
            evt.EVT_PDU_SENT: self._sent,
        }
        self._owes_answer = False

    def _store(self, event):
        self.stored.append(event.request.AffectedSOPInstanceUID)
        return 0

    def _note(self, event):
        self.requests.append(event.action_information)
        self._owes_answer = self.answers_at_once
        return 0, None

    def _sent(self, event):
        if self._owes_answer:
            self._owes_answer, arguments = False, (self.requests[-1], 1, Commitment, TheInstance)
            threading.Thread(target=event.assoc.send_n_event_report, args=arguments).start()

    def call(self, clinic, answer, title="PACS"):
        contexts = [build_context(Commitment), build_context(CT)]
        association = AE(title).associate(
            LOOPBACK,
            clinic.config.dicom.port,
            contexts,
            "GUMLINE",
            ext_neg=[build_role(Commitment, scp_role=True)],
        )
        accepted = [each.abstract_syntax for each in association.accepted_contexts]
        if Commitment in accepted:
            event_type = 2 if "FailedSOPSequence" in answer else 1
            assert association.send_n_event_report(answer, event_type, Commitment, TheInstance)[0].Status == 0
        association.release()
        return accepted


@pytest.fixture
def archive(tmp_path):
    peer = Archive()
    with (
        network.running(peer.entity, peer.handlers) as port,
        lone_clinic(tmp_path, destinations=[pacs_at(port, commitment=True)]) as peer.clinic,
    ):
        yield peer


def test_an_archive_may_answer_on_the_same_association(archive, monkeypatch):
    monkeypatch.setattr(user, "LINGER_SECONDS", 30)
    archive.answers_at_once = True
    archive.clinic.receive(not_ours())
    archive.clinic.finish()
    assert archive.clinic.rows(Delivery)[0].committed_at == pytest.approx(time.time(), abs=60)
    assert archived(archive.clinic) == [1]


def test_an_archive_is_asked_until_it_answers_and_is_sent_what_it_lacks(archive):
    clinic, (kept, lost, troubled) = archive.clinic, (images := [not_ours(id=name) for name in "ABC"])
    clinic.receive(*images)
    clinic.finish()
    clinic.deliver()
    assert (len(archive.requests), archived(clinic)) == (1, [])
    assert clinic.rows(Delivery)[0].ask_at == pytest.approx(time.time() + 60, abs=30)

    change_deliveries(clinic, ask_at=0)
    clinic.restart(clinic.config)
    with clinic.database.writing() as session:
        enqueue(session, Job.TICK)
    clinic.run_jobs(Queue.TIMERS)
    assert [each.workflow_id.startswith(Job.ASK_ARCHIVE) for each in clinic.jobs(Queue.DESTINATIONS)].count(
        True
    ) == 1
    clinic.deliver()
    _, request = archive.requests
    assert {each.ReferencedSOPInstanceUID for each in request.ReferencedSOPSequence} == set(archive.stored)

    answer = item(
        TransactionUID=request.TransactionUID,
        ReferencedSOPSequence=[reference(kept.SOPInstanceUID)],
        FailedSOPSequence=[
            reference(lost.SOPInstanceUID, FailureReason=0x0112),
            reference(troubled.SOPInstanceUID, FailureReason=0x0213),
        ],
    )
    with receiving(clinic):
        assert archive.call(clinic, answer, "SCANNER") == [CT]
        archive.call(clinic, item(TransactionUID="1.2.3", ReferencedSOPSequence=answer.ReferencedSOPSequence))
        assert archived(clinic) == []
        assert archive.call(clinic, answer) == [Commitment]  # it is no source, so it may not send images
    assert archived(clinic) == [1]
    clinic.deliver()
    assert archive.stored[3:] == [lost.SOPInstanceUID]
    assert [
        each.ReferencedSOPInstanceUID for each in archive.requests[2].ReferencedSOPSequence
    ] == archive.stored[3:]
    assert "0213" in clinic.rows(Delivery)[2].reason
    assert clinic.rows(Delivery)[2].ask_at


def test_an_archive_that_keeps_losing_an_image_needs_a_person(archive):
    clinic = archive.clinic
    clinic.receive(image := not_ours())
    with receiving(clinic):
        for lacking_so_far in range(3):
            clinic.finish()
            if lacking_so_far == 2:  # it is given time to file the image
                assert len(archive.requests) == 2
                change_deliveries(clinic, ask_at=0)
                clinic.deliver()
            lacking = [reference(image.SOPInstanceUID, FailureReason=0x0112)]
            archive.call(
                clinic, item(TransactionUID=archive.requests[-1].TransactionUID, FailedSOPSequence=lacking)
            )
    assert (len(archive.stored), clinic.overview().outboxes["pacs"].held) == (3, 1)


def test_an_archive_is_asked_about_what_it_sent(archive):
    archive.clinic.receive(image := not_ours(), sender="PACS")
    archive.clinic.finish()
    (request,) = archive.requests
    assert request.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == image.SOPInstanceUID
    assert (archive.stored, archived(archive.clinic)) == ([], [])
