from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives import serialization
from fastapi import FastAPI

from dicom_io.errors import InputError
from node.cli.checks import check_site
from node.config.site_file import Certificate, DicomDestination
from node.delivery.dicom import probe, push_to_node
from node.server.http import serving
from node.store.tables import Input
from tests.support import network
from tests.support.datasets import not_ours, save
from tests.support.network import Authority, echoes, lone_clinic, receiving


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "ours")


@pytest.fixture
def stranger(tmp_path):
    return Authority(tmp_path / "theirs")


def test_an_original_crosses_tls_between_two_nodes_that_verify_each_other(tmp_path, authority):
    tls = authority.issue("pacs") | {"ca_file": authority.file}
    keys = {"dicom": {"ae_title": "PACS", "tls": tls}, "sources": [{"ae_title": "GUMLINE"}]}
    with lone_clinic(tmp_path / "far", **keys) as far, receiving(far, runs_jobs=False):
        own = {"ca_file": authority.file, "client": authority.issue("node")}
        with lone_clinic(tmp_path, destinations=[network.pacs_at(far.config.dicom.port, tls=own)]) as near:
            near.receive(sent := not_ours())
            assert near.finish().outboxes["pacs"].sent == 1
        assert [each.sop_uid for each in far.rows(Input)] == [sent.SOPInstanceUID]
        assert push_to_node([save(not_ours(id="B"), tmp_path / "b.dcm")], far.config) == {}


def test_a_peer_that_cannot_be_verified_gets_nothing_and_the_reason_is_given(tmp_path, authority, stranger):
    tls = authority.issue("pacs", host="localhost") | {"ca_file": authority.file}
    with lone_clinic(tmp_path, dicom={"ae_title": "PACS", "tls": tls}) as far, receiving(far):

        def reason(host="localhost", **tls):
            failure = probe(
                "SCANNER", DicomDestination(**network.pacs_at(far.config.dicom.port, host=host, tls=tls))
            )
            return failure and failure.passing and failure.reason

        own = authority.issue("node")
        assert reason(ca_file=authority.file, client=own) is None
        assert "mismatch" in reason("127.0.0.1", ca_file=authority.file, client=own)
        assert "not trusted" in reason(ca_file=stranger.file, client=own)
        assert "not trusted" in reason(client=own)
        assert reason(ca_file=authority.file)
        assert reason(ca_file=authority.file, client=stranger.issue("node"))
        assert "cannot be read" in reason(ca_file=tmp_path / "absent.pem")


def test_a_pinned_source_needs_its_own_certificate(tmp_path, authority, stranger):
    scanner, camera = stranger.issue("scanner"), stranger.issue("camera")
    sources = [
        {"ae_title": "SCANNER", "certificate_file": scanner["certificate_file"]},
        {"ae_title": "CAMERA", "certificate_file": camera["certificate_file"]},
        {"ae_title": "PLAIN"},
    ]
    with (
        lone_clinic(tmp_path, dicom={"tls": authority.issue("node")}, sources=sources) as node,
        receiving(node),
    ):
        assert echoes(node, "SCANNER", authority.client(scanner))
        assert not echoes(node, "SCANNER", authority.client(camera))
        assert not echoes(node, "SCANNER", authority.client(stranger.issue("sibling")))
        assert not echoes(node, "SCANNER", authority.client())
        assert echoes(node, "PLAIN", authority.client())


def test_a_stalled_or_failed_handshake_blocks_nobody(tmp_path, authority, caplog):
    with (
        lone_clinic(tmp_path, dicom={"tls": authority.issue("node")}) as node,
        receiving(node),
        network.connect(node.config.dicom.port),
        network.connect(node.config.dicom.port) as stalled,
    ):
        stalled.sendall(b"\x16\x03\x01\x02\x00\x01")
        assert not echoes(node)
        assert echoes(node, tls=authority.client())
        stalled.setblocking(False)
        with pytest.raises(BlockingIOError):  # so the sender did not have to wait for its end
            stalled.recv(1)
    assert "TLS failed" in caplog.text


def test_a_bad_certificate_or_key_is_a_plain_error_at_the_start(tmp_path, authority):
    own, other = authority.issue("node"), authority.issue("other")
    key = serialization.load_pem_private_key(own["key_file"].read_bytes(), None)
    encoding = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
    (locked := tmp_path / "locked.key").write_bytes(
        key.private_bytes(*encoding, serialization.BestAvailableEncryption(b"open"))
    )
    for change, words in [
        ({"key_file": other["key_file"]}, "is not the PEM key"),
        ({"key_file": locked}, "key_password"),
        ({"key_file": tmp_path / "absent"}, "cannot be read"),
        ({"certificate_file": own["key_file"]}, "holds no certificate"),
    ]:
        with (
            pytest.raises(InputError, match=words),
            serving(FastAPI(), "127.0.0.1", 0, Certificate(**own | change)),
        ):
            pass
    opened = own | {"key_file": locked, "key_password": network.secret(tmp_path, "password", "open")}
    with lone_clinic(tmp_path, dicom={"tls": opened}) as node, receiving(node):
        assert echoes(node, tls=authority.client())


@pytest.mark.parametrize("kind", [{"kind": "dicomweb"}, {"kind": "fhir", "patient_id_system": "urn:mrn"}])
def test_https_is_verified_on_the_way_out(tmp_path, authority, kind):
    app = FastAPI()
    app.api_route("/{_}", methods=["GET", "POST"])(lambda: {"resourceType": "Bundle"})

    def problem(port, **keys):
        destination = {"name": "far", "url": f"https://127.0.0.1:{port}", **kind, **keys}
        checks = check_site(network.site_in(tmp_path, destinations=[destination]))
        return next(each.problem for each in checks if each.subject == "Destination far")

    with serving(app, "127.0.0.1", 0, Certificate(**authority.issue("far"))) as port:
        assert problem(port, tls={"ca_file": authority.file}) is None
        assert "not trusted" in problem(port)
    expired = authority.issue("old", not_after=datetime(2020, 1, 1, tzinfo=UTC))
    with serving(app, "127.0.0.1", 0, Certificate(**expired)) as port:
        assert "expired" in problem(port, tls={"ca_file": authority.file})
