"""Peers that are too many, too slow or too large, and the traps in pynetdicom."""

import errno
import resource
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from pydicom import dcmread, uid
from pynetdicom import AE, Association, build_context, dimse_messages

from node.delivery.dicom import push_to_node
from node.network import associations, guards, pynetdicom_patches
from node.receive import listener, transfers
from node.store import files
from node.store.tables import Input
from tests.support import network
from tests.support.datasets import not_ours, save
from tests.support.network import ABORT, COMMAND, DATA, LAST, fragment, read_pdu, store_command
from tests.support.processes import wait_for

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")

MEGABYTE = bytes(2**20 - 6)


@pytest.fixture
def node(tmp_path):
    with network.lone_clinic(tmp_path) as clinic, network.receiving(clinic) as clinic.receiver:
        clinic.port = clinic.config.dicom.port
        yield clinic


def leaves_nothing(node):
    wait_for(lambda: not list(node.files.incoming.iterdir()), 20)
    return not node.rows(Input) and network.echoes(node)


def test_twenty_senders_a_hundred_bare_connections_and_a_stalled_peer_stop_nobody(node, tmp_path):
    files = [save(not_ours(id=f"P{number}"), tmp_path / f"{number}.dcm") for number in range(20)]
    all_are_in = threading.Barrier(20, timeout=60)

    def send(path):
        contexts = [build_context(uid.CTImageStorage, uid.ExplicitVRLittleEndian)]
        association = AE("SCANNER").associate(network.LOOPBACK, node.port, contexts, "GUMLINE")
        all_are_in.wait()
        status = association.send_c_store(path).Status
        association.release()
        return status

    with ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(network.connect(node.port))
        stalled = stack.enter_context(network.raw_association(node.port))
        stalled.sendall(store_command() + fragment(0, MEGABYTE)[:1000])
        with ThreadPoolExecutor(20) as senders:
            assert list(senders.map(send, files)) == [0] * 20
    stored = {dcmread(node.config.data_dir / each.path).PatientID for each in node.rows(Input)}
    assert stored == {f"P{number}" for number in range(20)}


def test_the_oldest_bare_connection_makes_way(node, monkeypatch):
    monkeypatch.setattr(listener, "MAX_WAITING", 3)
    with ExitStack() as stack:
        oldest, *_ = [stack.enter_context(network.connect(node.port)) for _ in range(3)]
        assert network.echoes(node)
        oldest.settimeout(5)
        assert read_pdu(oldest)[0] is None


def test_a_thousand_open_descriptors_stop_no_association(node):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        for _ in range(1024):
            stack.enter_context(socket.socket())
        connection = stack.enter_context(network.raw_association(node.port))
        connection.sendall(store_command() + fragment(LAST, b""))
        assert read_pdu(connection)[0] == DATA
    assert len(node.rows(Input)) == 1


def test_an_association_over_the_limit_is_told_to_come_back(node, monkeypatch):
    monkeypatch.setattr(transfers, "MAX_TRANSFERS", 2)
    with (
        network.raw_association(node.port),
        network.raw_association(node.port),
        network.request_association(node.port) as third,
    ):
        assert read_pdu(third) == (0x03, bytes([0, 2, 3, 1]))  # transient: temporary congestion
    assert wait_for(lambda: network.echoes(node), 20)


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (store_command() + fragment(0, MEGABYTE) * 3, "instance is over the limit of 2 MiB"),
        (struct.pack(">BxL", DATA, 2**32 - 1), "PDU is over the limit"),
        (fragment(COMMAND, bytes(40_000)) * 2, "command is over the limit"),
        (fragment(0, MEGABYTE) * 9, "message is over the limit"),
        (fragment(COMMAND | LAST, b"nonsense"), "malformed"),
        (store_command() * 2, "malformed"),
    ],
    ids=["instance", "PDU", "command", "other data set", "nonsense", "two commands"],
)
def test_too_much_is_refused_while_it_is_arriving(node, monkeypatch, caplog, sent, words):
    monkeypatch.setattr(guards, "MAX_INSTANCE_BYTES", 2 * 2**20)
    with network.raw_association(node.port) as connection:
        connection.sendall(sent)
        assert read_pdu(connection)[0] == ABORT
    assert words in caplog.text
    assert leaves_nothing(node)


@pytest.mark.parametrize(
    "sent", [struct.pack(">BxL", 1, 2**32 - 1), network.pdu(1, b"nonsense")], ids=["oversized", "malformed"]
)
def test_a_bad_request_for_an_association_is_refused_at_once(node, sent):
    with network.connect(node.port) as connection:
        connection.sendall(sent)
        assert read_pdu(connection)[0] == ABORT


def test_a_disk_that_fills_during_an_instance_ends_it(node, monkeypatch, caplog):
    monkeypatch.setattr(transfers, "_ROOM_CHECK_BYTES", 2**19)
    with network.raw_association(node.port) as connection, monkeypatch.context() as disk:
        disk.setattr(files, "RESERVE_BYTES", 2**62)
        connection.sendall(store_command() + fragment(0, MEGABYTE))
        assert read_pdu(connection)[0] == ABORT
    assert "nearly full" in caplog.text
    assert leaves_nothing(node)


def test_a_write_that_fails_does_not_kill_the_reader(node, monkeypatch, caplog):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(dimse_messages, "write_file_meta_info", fail)
    with network.raw_association(node.port) as connection:
        connection.sendall(store_command())
        assert read_pdu(connection)[0] == ABORT
    assert "No space left" in caplog.text
    assert leaves_nothing(node)


def test_a_handler_that_raises_leaves_no_file(node, monkeypatch, tmp_path):
    monkeypatch.setattr(node.files, "keep_original", lambda _: 1 / 0)
    (failure,) = push_to_node([save(not_ours(), tmp_path / "a.dcm")], node.config).values()
    assert "C211" in failure.reason
    assert leaves_nothing(node)


def test_silence_inside_a_pdu_ends_the_association(node, monkeypatch):
    with monkeypatch.context() as impatient:
        impatient.setattr(associations, "SILENCE_SECONDS", 0.2)
        connection = network.raw_association(node.port)
    with connection:
        connection.sendall(store_command() + fragment(0, MEGABYTE)[:1000])
        assert read_pdu(connection)[0] is None
    assert leaves_nothing(node)


def test_a_slow_disk_does_not_count_as_the_senders_silence(node, monkeypatch):
    keep = node.files.keep_original
    monkeypatch.setattr(node.files, "keep_original", lambda path: time.sleep(1.1) or keep(path))
    with network.raw_association(node.port) as connection:
        (association,) = node.transfers
        connection.sendall(store_command() + fragment(LAST, b""))
        association.network_timeout = 1
        assert read_pdu(connection)[0] == DATA
        connection.sendall(network.pdu(0x05, bytes(4)))
        assert read_pdu(connection)[0] == 0x06  # released, and not aborted


def test_stopping_waits_for_no_probe_and_no_stalled_peer(tmp_path):
    with network.lone_clinic(tmp_path) as clinic, ExitStack() as stack:
        with network.receiving(clinic):
            probe = stack.enter_context(network.connect(clinic.config.dicom.port))
            stalled = stack.enter_context(network.raw_association(clinic.config.dicom.port))
            stalled.sendall(store_command() + fragment(0, MEGABYTE)[:1000])
            wait_for(lambda: list(clinic.files.incoming.iterdir()))
            began = time.monotonic()
        assert time.monotonic() - began < 5
        assert read_pdu(probe)[0] is read_pdu(stalled)[0] is None
        assert not list(clinic.files.incoming.iterdir())


def test_memory_stays_flat_at_both_ends(node, tmp_path):
    """tests/interop measures a whole node that takes four full volumes at once."""
    path = network.pad(save(not_ours(), tmp_path / "volume.dcm"), 64 * 10**6)
    assert network.peak_bytes(lambda: push_to_node([path], node.config)) < 25 * 10**6
    assert (node.config.data_dir / node.rows(Input)[0].path).stat().st_size // 10**6 == 64


def test_a_pacs_that_freezes_is_waited_for_no_longer_than_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("node.delivery.dicom.SILENCE_SECONDS", 0.3)
    thaw, entity = threading.Event(), AE("PACS")
    entity.add_supported_context(uid.CTImageStorage)
    handlers = {associations.evt.EVT_C_STORE: lambda _: thaw.wait(60) and 0}
    with (
        network.running(entity, handlers) as port,
        network.lone_clinic(tmp_path, destinations=[network.pacs_at(port)]) as clinic,
    ):
        clinic.receive(not_ours())
        outbox = clinic.finish().outboxes["pacs"]
        thaw.set()
    assert (outbox.sent, outbox.pending, list(outbox.problems)) == (
        0,
        1,
        ["The destination did not answer when it was sent CT Image Storage."],
    )


def test_explicit_vr_is_preferred_and_no_wait_is_endless(node):
    contexts = [build_context(uid.CTImageStorage, [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])]
    with associations.calling(
        "SCANNER", associations.Peer("GUMLINE", network.LOOPBACK, node.port), contexts
    ) as link:
        association = link.association
        assert association.accepted_contexts[0].transfer_syntax == [uid.ExplicitVRLittleEndian]
        assert (association.connection_timeout, association.dul.socket.socket.gettimeout()) == (10, 60)
        assert association.dul.socket.socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_late_reactor_does_not_take_the_answer_that_a_sender_waits_for():
    association = Association(associations.new_entity("GUMLINE"), "requestor")
    messages = pynetdicom_patches.GuardedMessages(association)
    association._reactor_checkpoint.clear()
    messages.msg_queue.put((1, "the answer"))
    assert (messages.get_msg(block=False), messages.get_msg(block=True)) == ((None, None), (1, "the answer"))
