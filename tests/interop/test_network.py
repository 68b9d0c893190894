"""TLS, Storage Commitment, DICOMweb, fetch and memory, against Orthanc and DCMTK."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import psutil
import pytest
from pydicom import dcmread, uid

from dicom_io.instances.wrapping import wrap
from dicom_io.messages.query import Query
from node.cli.checks import check_site
from node.demo.samples import SUBJECT
from node.receive.query import find_studies
from node.receive.retrieval import get_study, move_study
from node.store.queue import Queue
from node.store.tables import Delivery, Input
from pipelines.images import Volume
from tests.interop import peers
from tests.support import datasets as forms
from tests.support import network
from tests.support.datasets import not_ours, save
from tests.support.network import LOOPBACK, lone_clinic, pacs_at, receiving
from tests.support.processes import Node, free_port, wait_for

pytestmark = pytest.mark.interop


def problems(config):
    return [each for each in check_site(config) if each.problem]


def test_tls_in_from_dcmtk_and_out_to_orthanc(tmp_path):
    authority = network.Authority(tmp_path / "ca")
    own, scanner, far = (authority.issue(name) for name in ("node", "scanner", "pacs"))
    settings = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": far["certificate_file"],
        "DicomTlsPrivateKey": far["key_file"],
        "DicomTlsTrustedCertificates": authority.file,
    }
    with (
        peers.orthanc(tmp_path / "orthanc", **settings) as pacs,
        lone_clinic(
            tmp_path,
            dicom={"tls": own | {"ca_file": authority.file}},
            sources=[{"ae_title": "SCANNER", "certificate_file": scanner["certificate_file"]}],
            destinations=[pacs_at(pacs.dicom_port, tls={"ca_file": authority.file, "client": own})],
        ) as clinic,
        receiving(clinic),
    ):

        def send_as(certificate):
            tls = (
                "+tls",
                certificate["key_file"],
                certificate["certificate_file"],
                "-pw",
                "+cf",
                authority.file,
            )
            peers.storescu(clinic.config.dicom.port, *tls, tmp_path / "a.dcm")

        sent = dcmread(save(not_ours(), tmp_path / "a.dcm"))
        with pytest.raises(subprocess.CalledProcessError):
            send_as(far)
        send_as(scanner)
        assert problems(clinic.config) == []
        assert clinic.finish().outboxes["pacs"].sent == 1
        assert pacs.instances() == [sent]


def test_commitment_from_one_orthanc_to_another(tmp_path):
    """The scanner is answered only once the archive has committed to the image, which it first loses."""
    known = {"DicomModalities": {"node": ["GUMLINE", LOOPBACK, port := free_port()]}}
    with (
        peers.orthanc(tmp_path / "scanner", DicomAet="SCANNER", **known) as scanner,
        peers.orthanc(tmp_path / "pacs", **known) as pacs,
        lone_clinic(
            tmp_path,
            dicom={"port": port},
            sources=[{"ae_title": "SCANNER", "host": LOOPBACK, "port": scanner.dicom_port}],
            destinations=[pacs_at(pacs.dicom_port, commitment=True)],
        ) as clinic,
        receiving(clinic),
    ):
        assert [each for each in check_site(clinic.config) if each.problem or each.warning] == []
        instance = scanner.add(save(sent := not_ours(), tmp_path / "a.dcm"))
        scanner.post("/modalities/node/store", Resources=[instance])
        config = clinic.config
        clinic.change_destination("pacs", commitment=False)
        clinic.finish()
        httpx.delete(f"{pacs.url}/instances/{instance}").raise_for_status()
        clinic.restart(config)

        asked = [[sent.SOPClassUID, sent.SOPInstanceUID], [sent.SOPClassUID, "1.2.3"]]
        path = scanner.post("/modalities/node/storage-commitment", DicomInstances=asked)["Path"]

        def report():
            return httpx.get(f"{scanner.url}{path}").json()

        assert (report()["Status"], pacs.count()) == ("Pending", 0)

        with clinic.running_jobs(Queue.DESTINATIONS):
            wait_for(lambda: report()["Status"] != "Pending", 60)
        assert clinic.rows(Delivery)[0].times_lacking == 1
        assert (pacs.count(), bool(clinic.rows(Delivery)[0].committed_at)) == (1, True)
        assert [each["SOPInstanceUID"] for each in report()["Success"]] == [sent.SOPInstanceUID]
        assert [(each["SOPInstanceUID"], each["FailureReason"]) for each in report()["Failures"]] == [
            ("1.2.3", 0x0112)
        ]


def test_dicomweb_from_one_orthanc_to_another(tmp_path):
    sources = [{"ae_title": "WEB", "token": network.secret(tmp_path, "token", "t" * 32)}]
    with peers.orthanc(tmp_path / "pacs") as pacs:
        destinations = [{"name": "pacs", "kind": "dicomweb", "url": f"{pacs.url}/dicom-web"}]
        with (
            lone_clinic(tmp_path, sources=sources, destinations=destinations) as clinic,
            network.receiving_by_web(clinic) as url,
        ):
            server = {"Url": f"{url}/", "HttpHeaders": {"Authorization": f"Bearer {'t' * 32}"}}
            with peers.orthanc(tmp_path / "camera", DicomWeb={"Servers": {"node": server}}) as camera:
                photo = save(forms.photo_dataset(), tmp_path / "a.dcm")
                camera.post("/dicom-web/servers/node/stow", Resources=[camera.add(photo)])
            assert problems(clinic.config) == []
            assert clinic.finish().outboxes["pacs"].sent == 3
        assert (dcmread(photo) in pacs.instances(), pacs.count()) == (True, 5)


@pytest.mark.parametrize("by_move", [False, True])
def test_fetch_from_orthanc(tmp_path, by_move):
    photo = forms.in_syntax(forms.photo_dataset(id="Ü*"), uid.JPEGLSLossless)
    wanted, other = [photo, not_ours(id="Ü*")], not_ours(id="ÜB")
    known = {"node": ["GUMLINE", LOOPBACK, port := free_port()]}
    with (
        peers.orthanc(tmp_path / "pacs", DicomModalities=known) as pacs,
        lone_clinic(
            tmp_path,
            dicom={"port": port},
            sources=[{"ae_title": "PACS"}],
            destinations=[pacs_at(pacs.dicom_port)],
        ) as clinic,
        receiving(clinic),
    ):
        for image in (*wanted, other):
            pacs.add(save(image, tmp_path / "a.dcm"))
        (destination,) = clinic.config.destinations
        studies = find_studies("GUMLINE", destination, Query(patient_id="Ü*"))
        assert {each.uid for each in studies} == {each.StudyInstanceUID for each in wanted}
        for study in studies:
            outcome = (
                move_study(clinic.config, destination, study.uid)
                if by_move
                else get_study(clinic.store, destination, study.uid)
            )
            assert (outcome.instances, outcome.problem) == (study.instances, None)
        assert clinic.finish().results == {"measured": 1, "skipped": 1}
        assert clinic.rows(Delivery, Delivery.input_id.is_not(None)) == []
        stored = [dcmread(clinic.config.data_dir / each.path) for each in clinic.rows(Input)]
        assert {each.file_meta.TransferSyntaxUID for each in stored} == {
            each.file_meta.TransferSyntaxUID for each in wanted
        }


def test_four_full_volumes_at_once_add_under_100_mb_to_the_node(tmp_path):
    """The resident memory of the process that receives and forwards. Its two workers read pixels."""
    paths = [tmp_path / f"{seed}.dcm" for seed in range(4)]
    for seed, path in enumerate(paths):
        samples = np.random.default_rng(seed).integers(2**16, size=(250, 1024, 250), dtype=np.uint16)
        save(wrap(Volume(samples, forms.SPACING), SUBJECT), path)
    with peers.orthanc(tmp_path / "orthanc") as pacs:
        (tmp_path / "gumline.toml").write_text(
            f"dicom.port = {free_port()}\nweb.port = {free_port()}\nsources = [{{ ae_title = 'SCANNER' }}]\n"
            f"[[destinations]]\nname = 'pacs'\nkind = 'dicom'\nae_title = 'PACS'\nhost = '{LOOPBACK}'\n"
            f"port = {pacs.dicom_port}\nrelease = 'reviewed'\n"
        )
        node, is_done = Node(tmp_path / "gumline.toml"), threading.Event()
        with node.running() as serving, ThreadPoolExecutor(5) as threads:
            process = psutil.Process(serving.pid)

            def watch():
                readings = [process.memory_info().rss]
                while not is_done.wait(0.005):
                    readings.append(process.memory_info().rss)
                return max(readings) - readings[0]

            watching = threads.submit(watch)
            try:
                list(threads.map(lambda path: peers.storescu(node.config.dicom.port, path), paths))
                wait_for(lambda: pacs.count() == 4)
            finally:
                is_done.set()
    print(f"Added {watching.result() / 10**6:.0f} MB.")
    assert watching.result() < 100 * 10**6


def test_a_running_node_takes_https_and_gets_the_archives_commitment(tmp_path):
    authority, dicom_port, web_port = network.Authority(tmp_path), free_port(), free_port()
    authority.issue("node")
    network.secret(tmp_path, "token", token := "t" * 32)
    with peers.orthanc(
        tmp_path / "pacs", DicomModalities={"node": ["GUMLINE", LOOPBACK, dicom_port]}
    ) as pacs:
        (tmp_path / "gumline.toml").write_text(
            f"dicom.port = {dicom_port}\nweb.port = {web_port}\n"
            "web.tls = { certificate_file = 'node.pem', key_file = 'node.key' }\n"
            "sources = [{ ae_title = 'WEB', token.file = 'token' }]\n"
            f"[[destinations]]\nname = 'pacs'\nkind = 'dicom'\nae_title = 'PACS'\nhost = '{LOOPBACK}'\n"
            f"port = {pacs.dicom_port}\ncommitment = true\n"
        )
        node = Node(tmp_path / "gumline.toml")
        body = b"--edge\r\n\r\n%b\r\n--edge--" % save(not_ours(), tmp_path / "a.dcm").read_bytes()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "multipart/related; boundary=edge"}

        def upload():
            with suppress(httpx.ConnectError):
                url = f"https://{LOOPBACK}:{web_port}/dicom-web/studies"
                return httpx.post(url, content=body, headers=headers, verify=authority.client())

        with node.spawned("serve") as process:
            assert wait_for(upload, 120).status_code == 200
            assert wait_for(lambda: network.archived(node), 120) == [1]
            with network.connect(dicom_port):
                process.terminate()
                assert process.wait(60) == 0
    assert "Traceback" not in node.log.read_text()
