"""Uploads, wrong patients and held inputs."""

from datetime import date

import pytest
from sqlalchemy import update

from dicom_io.elements import assign
from node.config.profiles import Profile
from node.store.tables import Delivery, DeliveryState, Input
from tests.support.datasets import as_series, photo_dataset, save, scan_dataset
from tests.support.filing import OTHER, SIMULATED, png, refile, register_other, upload
from tests.support.reports import observation_values
from tests.support.review import read, reject, result_ids


def test_a_scan_moves_to_another_patient_unsigned_and_is_withdrawn_from_the_first(web):
    clinic, client = web.clinic, web.client()
    other = register_other(clinic)
    clinic.receive(source := assign(photo_dataset(), AccessionNumber="A1", OtherPatientNames="Old^Name"))
    clinic.finish()
    client.post("/api/signatures", json={"revisions": {1: 1}})
    clinic.finish()
    values = observation_values(clinic.ehr.find("Observation"))

    assert "already" in refile(client, 1, SIMULATED).text
    assert refile(client, 1, OTHER).status_code == 204
    assert not clinic.finish().held_inputs
    observations = clinic.ehr.find("Observation")
    moved = [each for each in observations if each["subject"]["reference"] == f"Patient/{other['id']}"]
    assert (observation_values(moved), {each["status"] for each in moved}) == (values, {"preliminary"})
    assert {each["status"] for each in observations if each not in moved} == {"entered-in-error"}
    _, copy = clinic.in_pacs("XC")
    assert (copy.PatientName, copy.PixelData) == ("Zweite^Prüfung", source.PixelData)
    assert (copy.AccessionNumber, "OtherPatientNames" in copy) == ("", False)
    assert copy.StudyInstanceUID != source.StudyInstanceUID
    assert {
        each.PatientID for each in clinic.in_pacs() if each.StudyInstanceUID == copy.StudyInstanceUID
    } == {"SIM-0002"}
    assert refile(client, 1, OTHER).status_code == 409
    assert client.post("/api/results/1/analysis", json={"revision": 3}).status_code == 409

    clinic.receive(source)  # the scanner sends it again, still misfiled
    clinic.finish()
    assert len(result_ids(client, "awaiting")) == 1


def test_a_late_frame_of_a_moved_series_is_held_and_can_follow_it(web):
    clinic, client = web.clinic, web.client()
    register_other(clinic)
    *frames, late = as_series(assign(scan_dataset(), SOPInstanceUID="1.2.3"))
    clinic.receive(*frames)
    clinic.finish()
    refile(client, 1, OTHER).raise_for_status()
    clinic.receive(late)
    (held,) = clinic.finish().held_inputs
    client.post(f"/api/inputs/{held.input_id}/refiling", json=OTHER).raise_for_status()
    clinic.finish()
    (moved,) = result_ids(client, "awaiting")
    assert read(client, moved)["row"]["patient"]["id"] == "SIM-0002"
    assert client.post(f"/api/results/{moved}/preview", json={}).json()["view"]["b_scans"] == len(frames) + 1


def test_an_unmatched_patient_is_resolved_and_nothing_stays_held(web):
    clinic, client = web.clinic, web.client("administrator")
    clinic.receive(photo_dataset(id="SIM-0O01"))
    assert clinic.finish().outboxes["ehr"].held == 2
    (stuck, _) = client.get("/api/problems").json()["deliveries"]
    assert (stuck["patient"]["id"], "no patients with this id" in stuck["reason"]) == ("SIM-0O01", True)

    assert refile(client, 1, SIMULATED).status_code == 204
    clinic.finish()
    assert client.get("/api/problems").json() == {
        "inputs": [],
        "analyses": [],
        "deliveries": [],
        "warnings": [],
    }
    assert {each["status"] for each in clinic.ehr.find("Observation")} == {"preliminary"}


def test_a_held_delivery_goes_once_the_patient_is_registered_and_it_is_retried(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(photo_dataset(id=OTHER["id"], birth_date=date(1990, 2, 3)))
    clinic.finish()
    register_other(clinic)
    first, _ = client.get("/api/problems").json()["deliveries"]
    client.post(f"/api/deliveries/{first['id']}/retry").raise_for_status()
    assert clinic.finish().outboxes["ehr"].held == 1
    client.post("/api/deliveries/retry").raise_for_status()
    assert clinic.finish().outboxes["ehr"].sent == 2


def test_held_inputs_are_filed_or_set_aside(web):
    clinic, client = web.clinic, web.client()
    first = photo_dataset(1)
    clinic.receive(
        first, *(assign(photo_dataset(seed), SOPInstanceUID=first.SOPInstanceUID) for seed in (2, 3))
    )
    assert len(clinic.finish().held_inputs) == 2
    assert client.get("/api/inputs/2/patient").json()["name"] == "Simulated^Patient"
    client.post("/api/inputs/2/refiling", json=SIMULATED).raise_for_status()
    client.post("/api/inputs/3/discarding").raise_for_status()
    assert client.post("/api/inputs/3/refiling", json=SIMULATED).status_code == 409
    overview = clinic.finish()
    assert (overview.held_inputs, overview.results) == ([], {"measured": 2})
    assert {each.StudyInstanceUID for each in clinic.in_pacs()} == {first.StudyInstanceUID}


def test_a_dropped_photo_gives_what_the_same_photo_gives_over_dicom(web, tmp_path):
    clinic, client = web.clinic, web.client()
    assert upload(client, png(), patient=SIMULATED, taken_on="2026-02-01").json() == {"input_id": 1}
    clinic.finish()
    dropped = read(client, 1)
    reject(client, 1).raise_for_status()  # the same pixels stand only once
    assert upload(client, save(photo_dataset(), tmp_path / "photo.dcm").read_bytes()).status_code == 201
    clinic.finish()
    (sent,) = (read(client, each) for each in result_ids(client, "awaiting"))
    assert dropped["analysis"]["values"] == sent["analysis"]["values"]
    assert dropped["row"]["patient"]["taken_on"] == "2026-02-01"
    assert (len(clinic.in_pacs("XC")), len(clinic.ehr.find("DiagnosticReport"))) == (2, 2)


@pytest.mark.parametrize(
    ("content", "about", "words"),
    [
        (png, {}, "needs the patient's id"),
        (png, {"patient": SIMULATED, "taken_on": "2026-02-01"}, "here already, as result 1"),
        (png, {"patient": SIMULATED, "surface": "buccal"}, "needs its tooth"),
        (png, {"patient": SIMULATED, "tooth": {"numbering": "Triadan", "number": 104}}, "is a person"),
        (png, {"patient": SIMULATED}, "the day it was taken"),
        (png, {"patient": SIMULATED | {"family_name": "A\\B"}, "taken_on": "2026-02-01"}, "Family name"),
        (png, {"patient": SIMULATED, "taken_on": "2999-01-01"}, "between 1900 and today"),
        (
            png,
            {"patient": SIMULATED | {"birth_date": "1981-01-01"}, "taken_on": "2026-02-01"},
            "born 1980-01-01",
        ),
        (lambda: b"words", {"patient": SIMULATED, "taken_on": "2026-02-01"}, "not a DICOM, JPEG"),
        (lambda: png()[:9000], {"patient": SIMULATED, "taken_on": "2026-02-01"}, "cannot be read"),
    ],
)
def test_an_upload_that_cannot_be_filed_says_why_and_leaves_nothing(web, content, about, words):
    web.clinic.receive(photo_dataset())
    web.clinic.admit()
    answer = upload(web.client(), content(), **about)
    assert (answer.status_code, words in answer.json()["detail"]) == (422, True), answer.text
    assert (len(web.clinic.rows(Input)), list(web.clinic.files.incoming.iterdir())) == (1, [])


def test_an_upload_must_name_its_device_where_a_profile_goes_by_one(web):
    dyed = Profile(name="dyed", sender="CAMERA", plaque={"disclosed": "yes"})
    object.__setattr__(web.clinic.config, "profiles", (dyed,))
    about = {"patient": SIMULATED, "taken_on": "2026-02-01"}
    client = web.client()
    assert "CAMERA, UPLOAD" in upload(client, png(), **about).text
    upload(client, png(), sender="CAMERA", **about).raise_for_status()
    web.clinic.analyse()
    assert read(client, 1)["analysis"]["values"][0]["measure"] == "bqi-dyed"


def test_a_rejected_upload_can_be_added_again(web):
    client, about = (
        web.client(),
        {"patient": SIMULATED | {"given_name": "Zero\u200cWidth"}, "taken_on": "2026-02-01"},
    )
    upload(client, png(), **about).raise_for_status()
    web.clinic.analyse()
    reject(client, 1, "Wrong\tdevice.").raise_for_status()
    upload(client, png(), **about).raise_for_status()
    web.clinic.analyse()
    (again,) = result_ids(client, "awaiting")
    assert read(client, again)["row"]["patient"] == read(client, 1)["row"]["patient"]


def test_an_image_sent_again_under_the_right_patient_gets_a_study_of_its_own(web):
    clinic, client = web.clinic, web.client()
    register_other(clinic)
    clinic.receive(photo_dataset())
    clinic.finish()
    clinic.receive(
        assign(
            photo_dataset(), PatientID="SIM-0002", PatientName="Zweite^Prüfung", PatientBirthDate="19900203"
        )
    )
    (held,) = clinic.finish().held_inputs
    assert (
        "reject or move that first" in client.post(f"/api/inputs/{held.input_id}/refiling", json=OTHER).text
    )
    reject(client, 1)
    client.post(f"/api/inputs/{held.input_id}/refiling", json=OTHER).raise_for_status()
    assert clinic.finish().outboxes["ehr"].held == 0
    assert len({(each.StudyInstanceUID, each.PatientID) for each in clinic.in_pacs()}) == 2
    assert len({each.StudyInstanceUID for each in clinic.in_pacs()}) == 2


def test_a_moved_scans_uid_does_not_bring_it_back(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(first := photo_dataset(1))
    clinic.analyse()
    refile(client, 1, OTHER).raise_for_status()
    clinic.receive(assign(photo_dataset(2), SOPInstanceUID=first.SOPInstanceUID))
    clinic.analyse()
    assert (len(clinic.overview().held_inputs), result_ids(client, "rejected")) == (1, [1])


def test_a_birth_date_that_is_wrong_in_two_visits_can_be_mended(web):
    web.clinic.receive(photo_dataset(1), photo_dataset(2, taken_on=date(2026, 2, 2)))
    web.clinic.analyse()
    client = web.client()
    for result_id in result_ids(client):
        refile(client, result_id, SIMULATED | {"birth_date": "1980-10-01"}).raise_for_status()
    web.clinic.analyse()
    assert [
        read(client, each)["row"]["patient"]["birth_date"] for each in result_ids(client, "awaiting")
    ] == ["1980-10-01"] * 2


def test_a_retry_does_not_release_what_a_restore_held(web):
    web.clinic.receive(photo_dataset())
    web.clinic.admit()
    with web.clinic.database.writing() as session:
        session.execute(update(Delivery).values(state=DeliveryState.HELD, reason=None))
    assert web.client().post("/api/deliveries/1/retry").status_code == 409
    assert [each.state for each in web.clinic.rows(Delivery)] == [DeliveryState.HELD]
