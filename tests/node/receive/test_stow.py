from contextlib import contextmanager
from io import BytesIO

import httpx
import numpy as np
import pytest
import requests
from dicomweb_client import DICOMwebClient
from fastapi import FastAPI, Request, Response
from pydicom import Dataset, dcmread, uid

from dicom_io.messages import dicomweb
from dicom_io.messages.commitment import Instance, list_outcomes, read_outcomes
from node.config.site_file import Certificate
from node.network import associations, guards
from node.server.http import serving
from node.store import files
from node.store.outbox import retry_deliveries
from node.store.tables import Input
from tests.support import datasets as forms
from tests.support import network
from tests.support.datasets import not_ours, save
from tests.support.network import archived
from tests.support.processes import wait_for

TOKEN = "a-token-that-is-long-enough"
HEADERS = {
    "Authorization": f"Bearer {TOKEN}",
    "Content-Type": 'multipart/related; type="application/dicom"; boundary=edge',
}


@pytest.fixture
def node(tmp_path):
    sources = [
        {"ae_title": "FAR", "address": "127.0.0.9", "token": network.secret(tmp_path, "far", "far-token")},
        {"ae_title": "WEB", "address": "127.0.0.1", "token": network.secret(tmp_path, "web", TOKEN)},
    ]
    with network.lone_clinic(tmp_path / "node", sources=sources) as clinic:
        yield clinic


@pytest.fixture
def url(node):
    with network.receiving_by_web(node) as base:
        yield base


def encoded(dataset):
    return save(dataset, BytesIO()).getvalue()


def body(*parts):
    return (
        b"".join(b"--edge\r\nContent-Type: application/dicom\r\n\r\n%b\r\n" % each for each in parts)
        + b"--edge--"
    )


def post(url, content, **headers):
    return httpx.post(url, content=content, headers=HEADERS | headers)


@contextmanager
def begun(url, start, **headers):
    """A request that promises a gigabyte."""
    lines = [f"{name}: {value}" for name, value in (HEADERS | {"Content-Length": 10**9} | headers).items()]
    with network.connect(httpx.URL(url).port) as connection:
        head = "\r\n".join(["POST /dicom-web/studies HTTP/1.1", "Host: node", *lines, "", ""])
        connection.sendall(head.encode() + start)
        yield connection


def test_another_client_stores_over_https(node, tmp_path):
    authority, session, sent = network.Authority(tmp_path / "ca"), requests.Session(), not_ours()
    session.trust_env, session.verify = False, str(authority.file)
    with network.receiving_by_web(node, Certificate(**authority.issue("node"))) as url, session:
        client = DICOMwebClient(url, session, headers={"Authorization": f"Bearer {TOKEN}"})
        answer = client.store_instances([dcmread(BytesIO(encoded(sent)))], sent.StudyInstanceUID)
    assert [each.ReferencedSOPInstanceUID for each in answer.ReferencedSOPSequence] == [sent.SOPInstanceUID]
    (received,) = node.rows(Input)
    assert (received.sender, (node.config.data_dir / received.path).read_bytes()) == ("WEB", encoded(sent))


def test_a_stranger_is_refused_before_the_body(node, url):
    for shown in ("", "Bearer", "Bearer wrong", "Bearer far-token", f"Basic {TOKEN}", "Bearer ü"):
        with begun(url, b"", Authorization=shown) as connection:
            assert connection.recv(12) == b"HTTP/1.1 401"
    with network.receiving(node):
        assert not network.echoes(node, "WEB")  # or the title alone would do what needs the token


def test_each_part_has_its_own_outcome(node, url):
    good, elsewhere = not_ours(), not_ours(id="OTHER")
    elsewhere.StudyInstanceUID = "1.2.3"
    unknown = forms.as_class(not_ours(id="X"), "1.2.3.4")
    deflated = forms.in_syntax(not_ours(id="D"), uid.DeflatedExplicitVRLittleEndian)
    deflated.StudyInstanceUID = good.StudyInstanceUID
    parts = body(*map(encoded, (good, elsewhere, unknown, deflated)), b"no DICOM")
    response = post(f"{url}/studies/{good.StudyInstanceUID}", parts)
    answer = Dataset.from_json(response.json())
    assert (response.status_code, response.headers["Content-Type"]) == (202, dicomweb.JSON)
    assert read_outcomes(answer) == {
        good.SOPInstanceUID: 0,
        deflated.SOPInstanceUID: 0,
        elsewhere.SOPInstanceUID: 0x0110,
        unknown.SOPInstanceUID: 0x0122,
    }
    assert [each.FailureReason for each in answer.OtherFailuresSequence] == [0xC000]
    assert [each.sop_uid for each in node.rows(Input)] == [good.SOPInstanceUID, deflated.SOPInstanceUID]

    response = post(f"{url}/studies", body(encoded(unknown)), Accept=dicomweb.XML)
    assert (response.status_code, response.headers["Content-Type"]) == (409, dicomweb.XML)
    assert read_outcomes(dicomweb.decode(response.content)) == {unknown.SOPInstanceUID: 0x0122}


def test_what_cannot_be_stored_gets_its_status_and_leaves_nothing(node, url, monkeypatch):
    whole = body(encoded(not_ours()))
    assert post(f"{url}/studies", whole[:-20]).status_code == 400
    assert post(f"{url}/studies", b"nonsense").status_code == 400
    assert post(f"{url}/studies", whole, **{"Content-Type": "multipart/related"}).status_code == 400
    assert post(f"{url}/studies", whole, **{"Content-Type": "application/json"}).status_code == 415
    monkeypatch.setattr(associations, "SILENCE_SECONDS", 0.2)
    with begun(url, whole[:-20]) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"
    monkeypatch.setattr(guards, "MAX_INSTANCE_BYTES", 500)
    with begun(url, whole[:-20]) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    monkeypatch.setattr(files, "RESERVE_BYTES", 2**62)
    assert post(f"{url}/studies", whole).status_code == 503
    assert (node.rows(Input), list(node.files.incoming.iterdir()), node.transfers) == (
        [],
        [],
        {},
    )


def test_an_upload_holds_its_visit_open(node, url):
    with begun(url, body(encoded(not_ours()), bytes(1000))[:-20]):
        wait_for(lambda: node.transfers.traffic().open_input_ids == [1], 20)
    wait_for(lambda: not node.transfers, 20)
    assert (len(node.rows(Input)), list(node.files.incoming.iterdir())) == (1, [])


def sender_to(url, tmp_path):
    token = network.secret(tmp_path, "token", TOKEN)
    return network.lone_clinic(
        tmp_path, destinations=[{"name": "web", "kind": "dicomweb", "url": url, "token": token}]
    )


def test_a_dicomweb_destination_gets_what_a_pacs_gets(node, url, tmp_path):
    with sender_to(url, tmp_path) as near:
        near.receive(forms.photo_dataset())
        assert near.finish().outboxes["web"].sent == 3
        assert archived(near) == [1]
        original = (near.config.data_dir / near.rows(Input)[0].path).read_bytes()
    stored = [node.config.data_dir / each.path for each in node.rows(Input)]
    assert stored[0].read_bytes() == original
    assert sorted(dcmread(each).Modality for each in stored) == ["DOC", "OT", "SEG", "SR", "XC"]


def test_memory_stays_flat_at_both_ends(node, url, tmp_path):
    with sender_to(url, tmp_path) as near:
        near.receive(not_ours())
        near.admit()
        network.pad(near.config.data_dir / near.rows(Input)[0].path, 64 * 10**6)
        assert network.peak_bytes(near.deliver) < 25 * 10**6
    assert (node.config.data_dir / node.rows(Input)[0].path).stat().st_size // 10**6 == 64


def test_every_answer_is_checked_and_a_refused_syntax_is_converted(tmp_path):
    app, sent, bodies = FastAPI(), forms.in_syntax(not_ours(), uid.RLELossless), []

    def listing(reason):
        outcomes = list_outcomes([(Instance(sent.SOPClassUID, sent.SOPInstanceUID), reason)])
        return dicomweb.encode(outcomes, dicomweb.XML)

    script = [
        ([(200, "<html>Log in</html>")], (0, 0, 1)),
        ([(307, "")], (0, 0, 1)),
        ([(503, "")], (0, 1, 0)),
        ([(409, listing(0xA700))], (0, 1, 0)),
        ([(202, listing(0xA900))], (0, 0, 1)),
        ([(409, listing(0xC122)), (200, listing(0))], (1, 0, 0)),
    ]
    answers = iter(answer for each, _ in script for answer in each)

    @app.post("/studies")
    async def store(request: Request):
        bodies.append(await request.body())
        status, content = next(answers)
        return Response(content, status)

    with serving(app, "127.0.0.1", 0) as port, sender_to(f"http://127.0.0.1:{port}", tmp_path) as near:
        near.receive(sent)
        for _, counts in script:
            outbox = near.finish().outboxes["web"]
            assert ((outbox.sent, outbox.pending, outbox.held), len(archived(near))) == (counts, outbox.sent)
            with near.database.writing() as session:
                retry_deliveries(session, None)
            near.restart(near.config)
    plain = dcmread(BytesIO(bodies[-1].split(b"\r\n\r\n", 1)[1].rsplit(b"\r\n--", 1)[0]))
    assert plain.file_meta.TransferSyntaxUID == uid.ExplicitVRLittleEndian
    np.testing.assert_array_equal(plain.pixel_array, not_ours().pixel_array)
