import socket
import time
from contextlib import ExitStack

import pytest
from pydicom import dcmread, uid
from pynetdicom import AE, build_context
from pynetdicom.sop_class import Verification

from node.config.site_file import Source
from node.delivery.dicom import push_to_node
from node.receive.commitment import Provider
from node.receive.dicom import Receiver
from node.store import files
from node.store.tables import Input
from tests.support import datasets as forms
from tests.support.processes import wait_for

JPEG = uid.JPEGBaseline8Bit


@pytest.fixture
def receiver(clinic):
    sources = (Source(ae_title="SCANNER"), Source(ae_title="ELSEWHERE", address="127.0.0.9"))
    clinic.restart(clinic.config.model_copy(update={"sources": sources}))
    with Receiver(clinic.store, clinic.transfers, provider=Provider(clinic.store)).listening():
        yield clinic.transfers


def associate(clinic, calling="SCANNER", called="GUMLINE", contexts=None):
    contexts = contexts or [build_context(Verification), build_context(uid.VLPhotographicImageStorage)]
    return AE(calling).associate("127.0.0.1", clinic.config.dicom.port, contexts, called)


def test_echo(clinic, receiver):
    association = associate(clinic)
    assert association.send_c_echo().Status == 0
    association.release()


@pytest.mark.parametrize(
    ("titles", "reason"),
    [
        (("STRANGER", "GUMLINE"), "Calling"),
        (("ELSEWHERE", "GUMLINE"), "Calling"),
        (("SCANNER", "OTHER"), "Called"),
    ],
)
def test_only_listed_senders_are_accepted(clinic, receiver, titles, reason):
    association = associate(clinic, *titles)
    assert association.is_rejected
    assert association.acceptor.primitive.reason_str.startswith(reason)


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRBigEndian, uid.JPEGLSLossless, uid.DeflatedExplicitVRLittleEndian]
)
def test_an_instance_is_stored_as_it_was_sent_before_the_answer(clinic, receiver, tmp_path, syntax):
    sent = forms.save(forms.in_syntax(forms.photo_dataset(), syntax), tmp_path / "a.dcm")
    assert push_to_node([sent], clinic.config) == {}
    (received,) = clinic.rows(Input)
    stored = dcmread(clinic.config.data_dir / received.path)
    assert (stored, stored.file_meta.TransferSyntaxUID) == (dcmread(sent), syntax)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_uid_is_never_a_path(clinic, receiver):
    association = associate(clinic)
    photo = forms.photo_dataset()
    photo.SOPInstanceUID = "../../escaped"
    assert association.send_c_store(photo).Status == 0
    association.release()
    assert "escaped" not in clinic.rows(Input)[0].path


def test_a_full_disk_is_a_refusal_and_not_a_loss(clinic, receiver, monkeypatch):
    association = associate(clinic)
    monkeypatch.setattr(files, "RESERVE_BYTES", 2**62)
    assert association.send_c_store(forms.photo_dataset()).Status == 0xA700
    association.release()
    assert associate(clinic).is_rejected
    assert not clinic.rows(Input)
    assert not list(clinic.files.incoming.iterdir())


def test_health_checks_and_stray_bytes_do_not_lock_senders_out(clinic, receiver):
    with ExitStack() as probes:
        for number in range(24):
            probe = probes.enter_context(socket.create_connection(("127.0.0.1", clinic.config.dicom.port)))
            probe.sendall(b"GET / HTTP/1.0\r\n\r\n" if number % 2 else b"")
        association = associate(clinic)
        assert association.send_c_echo().Status == 0
        association.release()


def test_a_transfer_holds_the_clock_and_leaves_nothing_if_it_breaks(clinic, receiver, monkeypatch):
    association = associate(clinic)
    assert association.send_c_store(forms.photo_dataset()).Status == 0
    assert receiver.traffic().open_input_ids == [1]

    def break_before_the_last_fragment(primitive):
        if all(data[0] != 0b10 for _, data in primitive.presentation_data_value_list):
            return send(primitive)
        wait_for(lambda: list(clinic.files.incoming.iterdir()))
        arriving_at = time.time()
        assert receiver.traffic().quiet_until < arriving_at
        association.dul.socket.socket.shutdown(socket.SHUT_RDWR)
        return None

    wait_for(lambda: not list(clinic.files.incoming.iterdir()))
    send = association.dul.send_pdu
    monkeypatch.setattr(association.dul, "send_pdu", break_before_the_last_fragment)
    assert "Status" not in association.send_c_store(forms.photo_dataset(2))
    wait_for(lambda: not receiver.traffic().open_input_ids and not list(clinic.files.incoming.iterdir()))
    assert len(clinic.rows(Input)) == 1


@pytest.mark.parametrize(
    ("offered", "accepted"),
    [
        ([[uid.ImplicitVRLittleEndian, JPEG]], [uid.ImplicitVRLittleEndian]),
        ([[JPEG], [uid.ExplicitVRLittleEndian, JPEG]], [JPEG, uid.ExplicitVRLittleEndian]),
        ([[uid.JPEG2000, uid.JPEGLSNearLossless, uid.RLELossless]], [uid.RLELossless]),
    ],
)
def test_a_context_that_offers_a_lossless_syntax_gets_it(clinic, receiver, offered, accepted):
    contexts = [build_context(uid.VLPhotographicImageStorage, each) for each in offered]
    association = associate(clinic, contexts=contexts)
    association.release()
    assert [each.transfer_syntax[0] for each in association.accepted_contexts] == accepted
