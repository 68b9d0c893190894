"""Mending, moving, merging and resending, against Orthanc and real FHIR servers, and on the pages."""

from contextlib import closing, contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from dicom_io.elements import assign
from dicom_io.writing.rejection import listed_in
from node.config.site_file import DicomDestination
from node.delivery.ehr.client import FhirClient
from node.demo.tour import demo_patient
from node.store.tables import Delivery
from tests.interop import peers
from tests.support.browser import chromium, logged_in
from tests.support.clinic import open_clinic
from tests.support.datasets import photo_dataset, scan_dataset
from tests.support.filing import OTHER, SIMULATED, refile
from tests.support.network import LOOPBACK, pacs_at, receiving
from tests.support.reports import resources_in
from tests.support.review import open_web, reject, save
from tests.support.strict_peers import strict_pacs

pytestmark = pytest.mark.interop

AS_OTHER = {"PatientName": "Zweite^Prüfung", "PatientBirthDate": "19900203"}


@pytest.fixture
def web(tmp_path):
    with open_clinic(tmp_path) as clinic, open_web(clinic) as opened:
        yield opened


@contextmanager
def real_ehr(clinic, server, **settings):
    with getattr(peers, server)(clinic.folder / server) as url, closing(FhirClient(url, None)) as client:
        clinic.change_destination("ehr", url=url, **settings)
        client.all = lambda kind: resources_in(client.request("GET", f"{kind}?_count=200"))
        yield client


@pytest.mark.parametrize("server", ["sekmet", "medplum"])
def test_a_conflict_a_mending_a_merge_in_the_ehr_and_a_move(web, server):
    clinic, client = web.clinic, web.client()
    with peers.orthanc(clinic.folder / "orthanc") as pacs, real_ehr(clinic, server) as ehr:
        clinic.change_destination("pacs", port=pacs.dicom_port)
        first = ehr.request("POST", "Patient", demo_patient())
        identifier = [first["identifier"][0] | {"value": OTHER["id"]}]
        other = ehr.request(
            "POST",
            "Patient",
            {"resourceType": "Patient", "identifier": identifier, "birthDate": OTHER["birth_date"]},
        )
        clinic.receive(scan_dataset(), photo_dataset(1), assign(photo_dataset(2), **AS_OTHER))
        clinic.receive(assign(scan_dataset(), SOPInstanceUID="1.2.1", PatientName="SIMULATED^PATIENT"))
        assert len(clinic.finish().held_inputs) == 1
        assert len([each for each in pacs.instances() if each.Modality == "SEG"]) == 2
        save(client, 1, sign=True).raise_for_status()
        clinic.finish()
        signed = {each["id"] for each in ehr.all("Observation") if each["status"] == "final"}

        survivor = ehr.request("POST", "Patient", demo_patient())
        link = [{"type": "replaced-by", "other": {"reference": f"Patient/{survivor['id']}"}}]
        ehr.request("PUT", f"Patient/{first['id']}", first | {"active": False, "link": link})
        refile(client, 1, SIMULATED | {"given_name": "Patient M"}).raise_for_status()
        refile(client, 2, OTHER).raise_for_status()
        clinic.admit()  # the mending has held images looked at again
        client.post("/api/inputs/3/refiling", json=OTHER).raise_for_status()
        overview = clinic.finish()
        assert (overview.held_inputs, [each.problems for each in overview.outboxes.values()]) == (
            [],
            [{}, {}],
        )
        live = [each for each in ehr.all("Observation") if each["status"] != "entered-in-error"]
        by_patient = {(each["subject"]["reference"], each["status"], each["id"] in signed) for each in live}
        assert by_patient == {
            (f"Patient/{survivor['id']}", "final", True),
            (f"Patient/{other['id']}", "preliminary", False),
        }
        stored = pacs.instances()
        mended = {each.Modality for each in stored if each.PatientName == "Simulated^Patient M"}
        assert mended == {"SEG", "SR", "OT", "DOC", "KO"}  # the move recalls the visit's report
        assert len({each.StudyInstanceUID for each in stored if each.PatientID == OTHER["id"]}) == 1
        for note in (each for each in stored if each.Modality == "KO"):
            assert note.ConceptNameCodeSequence[0].CodeValue == "113037"
            assert set(listed_in(note)) <= {each.SOPInstanceUID for each in stored}


@pytest.mark.parametrize("server", ["sekmet", "medplum"])
def test_documents_only(web, server):
    with real_ehr(web.clinic, server, documents_only=True) as ehr:
        ehr.request("POST", "Patient", demo_patient())
        web.clinic.receive(photo_dataset())
        for decide, status in (
            (None, "preliminary"),
            (lambda *a: save(*a, sign=True), "final"),
            (reject, "entered-in-error"),
        ):
            if decide:
                decide(web.client(), 1).raise_for_status()
            assert web.clinic.finish().outboxes["ehr"].problems == {}
            assert ([each["docStatus"] for each in ehr.all("DocumentReference")], ehr.all("Observation")) == (
                [status],
                [],
            )


def test_a_new_orthanc_gets_images_with_their_results_or_nothing(web):
    clinic = web.clinic
    clinic.receive(photo_dataset())
    clinic.finish()
    with peers.orthanc(clinic.folder / "orthanc") as pacs:
        added = DicomDestination(**pacs_at(pacs.dicom_port, name="new", omit=["PDF"]))
        clinic.restart(clinic.config.model_copy(update={"destinations": (added,)}))
        save(web.client(), 1, sign=True).raise_for_status()
        clinic.finish()
        assert pacs.count() == 0
        for _ in range(2):
            web.client("administrator").post("/api/resendings", json={"to": "new"}).raise_for_status()
            clinic.finish()
            assert sorted(each.Modality for each in pacs.instances()) == ["OT", "SEG", "SR", "SR", "XC"]


def test_a_misfiled_original_that_is_deleted_in_the_pacs_stays_deleted(web):
    clinic, known = (
        web.clinic,
        {"DicomModalities": {"node": ["GUMLINE", LOOPBACK, web.clinic.config.dicom.port]}},
    )
    with peers.orthanc(clinic.folder / "orthanc", **known) as pacs:
        clinic.change_destination("pacs", port=pacs.dicom_port)
        clinic.receive(misfiled := photo_dataset())
        clinic.finish()
        refile(web.client(), 1, OTHER).raise_for_status()
        (found,) = pacs.post(
            "/tools/find", Level="Instance", Query={"SOPInstanceUID": misfiled.SOPInstanceUID}
        )
        httpx.delete(f"{pacs.url}/instances/{found}").raise_for_status()
        clinic.change_destination("pacs", commitment=True)
        with receiving(clinic):
            clinic.finish()
            clinic.retry()
        assert [each.PatientID for each in pacs.instances() if each.Modality == "XC"] == [OTHER["id"]]
        assert [
            bool(each.committed_at) for each in clinic.rows(Delivery, Delivery.input_id.is_not(None))
        ] == [False, True]


def test_on_the_pages(web):
    clinic = web.clinic

    def press(name):
        page.get_by_role("button", name=name, exact=True).first.click()

    with (
        strict_pacs(clinic) as pacs,
        chromium() as browser,
        logged_in(browser, web.url, "administrator") as page,
    ):
        pacs.fault = lambda each: (
            (0xA778, "Not accepted") if each.Modality == "DOC" and each.PatientID == "OLD-9" else None
        )
        clinic.receive(
            photo_dataset(1),
            assign(photo_dataset(2), PatientBirthDate="19801001"),
            photo_dataset(3, id="OLD-9"),
        )
        clinic.finish()
        page.goto("/problems")
        expect(page.locator(".pair")).to_contain_text(["born 1980-10-01"])
        with page.expect_navigation():
            press("Same person")
        page.locator(".row", has_text="Not accepted").get_by_role(
            "button", name="Dismiss", exact=True
        ).click()
        page.locator("dialog[open]").get_by_label("Reason").fill("It takes no PDF.")
        with page.expect_navigation():
            page.locator("dialog[open]").get_by_role("button", name="Dismiss it").click()
        assert clinic.finish().outboxes["pacs"].held == 0

        page.goto("/visits/1")
        press("Mend details")
        expect(page.get_by_label("Born")).to_have_value("1980-01-01")
        page.get_by_label("Given name").fill("Patient M")
        press("Continue")
        press("Mend the details")
        expect(page.locator("h1")).to_have_text("Simulated Patient M")

        page.goto("/visits/2/history")
        press("Merge with another id")
        page.get_by_label("Their other id").fill("SIM-0001")
        press("Merge")
        expect(page.locator(".ids")).to_contain_text("Also known under SIM-0001.")

        clinic.finish()
        page.get_by_role("link", name="Destinations").click()
        press("Send again")
        page.get_by_label("Patient id").fill("OLD-9")
        press("Send")
        expect(page.locator("#notice")).to_contain_text("Originals to be sent: 3.")
