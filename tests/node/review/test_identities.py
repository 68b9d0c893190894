"""One id, and more than one set of details."""

import copy
from datetime import date

import pytest
from pydicom import dcmread

from dicom_io.elements import assign
from node.store.tables import Input, InputState, Visit
from node.upkeep.tidying import tidy
from pipelines.teeth import Tooth
from tests.support.datasets import as_series, not_ours, photo_dataset, scan_dataset
from tests.support.filing import OTHER, SIMULATED, held_inputs, png, refile, register_other, upload
from tests.support.reports import observation_values
from tests.support.review import read, reject, result_ids, save

DAY = "2026-01-15"
AS_OTHER = {"PatientName": "Zweite^Prüfung", "PatientBirthDate": "19900203"}


def patient_of(client, result_id):
    patient = read(client, result_id)["row"]["patient"]
    return patient["id"], patient["name"], patient["birth_date"]


def standing(client):
    return result_ids(client, "awaiting") + result_ids(client, "signed")


def preview(client, result_id, patient):
    form = {"revisions": {result_id: read(client, result_id)["revision"]}, "patient": patient}
    return client.post("/api/refilings/preview", json=form).raise_for_status().json()


@pytest.mark.parametrize("day", [date(2026, 1, 15), date(2026, 2, 2)], ids=["one study", "two"])
def test_a_second_person_under_an_id_is_held_with_both_named_and_one_decision_covers_the_study(web, day):
    clinic, client = web.clinic, web.client()
    register_other(clinic)
    second = [assign(photo_dataset(seed, taken_on=day), **AS_OTHER, PatientSex="F") for seed in (2, 3)]
    clinic.receive(assign(photo_dataset(1), PatientSex="M"), *second)
    (listed,) = clinic.finish().held_inputs
    assert ("Zweite Prüfung" in listed.reason, "Simulated Patient" in listed.reason) == (True, True)
    (held,) = held_inputs(client)
    assert (held["images"], held["stated"]["name"], held["known"]["name"]) == (
        2,
        "Zweite Prüfung",
        "Simulated Patient",
    )
    assert ({str(each.PatientName) for each in clinic.in_pacs()}, len(result_ids(client))) == (
        {"Simulated^Patient"},
        1,
    )

    url = f"/api/inputs/{held['id']}/refiling"
    assert "is that of Simulated Patient" in client.post(url, json=OTHER | {"id": "SIM-0001"}).text
    client.post(url, json=OTHER).raise_for_status()
    assert not clinic.finish().held_inputs
    assert [patient_of(client, each)[0] for each in standing(client)] == ["SIM-0001", "SIM-0002", "SIM-0002"]
    assert len(clinic.rows(Visit)) == 2


def test_images_with_wrong_details_are_filed_as_the_known_person_in_their_own_study(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(first := photo_dataset(1), assign(photo_dataset(2), PatientBirthDate="19801001"))
    clinic.admit()
    client.post("/api/inputs/2/confirming").raise_for_status()
    assert clinic.finish().outboxes["ehr"].held == 0
    assert {(each.StudyInstanceUID, each.PatientBirthDate) for each in clinic.in_pacs()} == {
        (first.StudyInstanceUID, "19800101")
    }
    assert len(standing(client)) == 2


def test_a_respelling_is_no_conflict_and_what_is_not_ours_has_no_say(web):
    respelled = assign(photo_dataset(2), PatientName="SIMULATED^Patient^M", PatientBirthDate="")
    web.clinic.receive(assign(not_ours(), **AS_OTHER), photo_dataset(1), respelled)
    assert not web.clinic.finish().held_inputs
    assert {patient_of(web.client(), each) for each in standing(web.client())} == {
        ("SIM-0001", "SIMULATED Patient M", "1980-01-01")
    }


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"family_name": "Adams"}, {"family_name": "Brown", "birth_date": "1990-02-03"}),
        (OTHER | {"given_name": "Eins"}, OTHER | {"given_name": "Zwei"}),
    ],
    ids=["no birth date", "twins"],
)
@pytest.mark.parametrize("is_admitted", [True, False])
def test_an_upload_under_another_persons_id_is_a_question(web, first, second, is_admitted):
    client = web.client()
    upload(client, png(1), patient=first | {"id": "7"}, taken_on=DAY).raise_for_status()
    if is_admitted:
        web.clinic.admit()
    answer = upload(client, png(2), patient=second | {"id": "7"}, taken_on=DAY)
    web.clinic.analyse()
    question = answer.json()["detail"] if is_admitted else held_inputs(client)[0]["reason"]
    assert all(each.get("given_name", each["family_name"]) in question for each in (first, second))
    assert len(result_ids(client)) == 1


def test_an_upload_from_before_the_birth_is_refused(web):
    answer = upload(web.client(), png(), patient=OTHER, taken_on="1989-12-31")
    assert (answer.status_code, "before the birth date" in answer.text) == (422, True)


def test_a_move_leaves_nothing_of_the_old_identity_and_the_ids_owner_gets_their_own_results(web):
    clinic, client = web.clinic, web.client()
    owner = register_other(clinic)
    upload(client, png(1), patient=SIMULATED | {"id": OTHER["id"]}, taken_on=DAY).raise_for_status()
    clinic.finish()
    refile(client, 1, SIMULATED).raise_for_status()
    assert (patient_of(client, 1), result_ids(client, search="SIM-0002 simulated")) == (
        ("SIM-0002", "", ""),
        [],
    )
    for seed, day in ((2, DAY), (3, "2026-02-02")):
        upload(client, png(seed), patient=OTHER, taken_on=day).raise_for_status()
    clinic.finish()
    moved, *own = standing(client)
    assert patient_of(client, moved) == ("SIM-0001", "Simulated Patient", "1980-01-01")
    assert {patient_of(client, each) for each in own} == {("SIM-0002", "Zweite Prüfung", "1990-02-03")}
    in_chart = [
        each for each in clinic.ehr.find("Observation") if each["subject"]["reference"].endswith(owner["id"])
    ]
    assert len({each["identifier"][1]["value"] for each in in_chart}) == 2
    names = {(each.StudyInstanceUID, str(each.PatientName)) for each in clinic.in_pacs()}
    assert len(names) == len(dict(names))  # no study has two


def test_a_move_says_what_is_lost_joins_the_days_visit_and_takes_no_private_attribute(web):
    clinic, client = web.clinic, web.client()
    source = assign(photo_dataset(1), ImageComments="Mr Simulated, upper arch", SeriesDescription="QLF")
    source.private_block(0x0011, "A camera", create=True).add_new(0x01, "LO", "Simulated^Patient")
    theirs = assign(
        photo_dataset(2, id=OTHER["id"]), **AS_OTHER, StudyInstanceUID="1.2.3", AccessionNumber="A7"
    )
    clinic.receive(source, theirs)
    clinic.finish()
    save(client, 1, {"surface": "buccal"}, sign=True).raise_for_status()
    foreseen = preview(client, 1, OTHER)
    assert foreseen["kind"] == "move"
    assert {"Signatures that are lost: 1.", "Results that lose their corrections or tooth numbers: 1."} <= {
        *foreseen["sentences"]
    }
    refile(client, 1, OTHER).raise_for_status()
    clinic.finish()
    assert len({read(client, each)["row"]["patient"]["visit_id"] for each in standing(client)}) == 1
    path = clinic.files.root / clinic.rows(Input)[-1].path
    assert not any(each in path.read_bytes() for each in (b"Simulated", b"SIM-0001", b"19800101"))
    assert (
        dcmread(path).StudyInstanceUID,
        dcmread(path).AccessionNumber,
        dcmread(path).SeriesDescription,
    ) == ("1.2.3", "A7", "QLF")
    assert {each.ConceptNameCodeSequence[0].CodeValue for each in clinic.in_pacs("KO")} == {"113037"}


def test_another_person_under_the_same_id_is_a_move(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(photo_dataset(1), photo_dataset(2))
    clinic.analyse()
    stranger = OTHER | {"id": "SIM-0001"}
    assert "is that of Simulated" in refile(client, 1, stranger).text
    client.post("/api/refilings", json={"revisions": {1: 1, 2: 1}, "patient": stranger}).raise_for_status()
    assert not clinic.finish().held_inputs
    assert [patient_of(client, each)[1] for each in result_ids(client)] == [
        "",
        "",
        "Zweite Prüfung",
        "Zweite Prüfung",
    ]


@pytest.mark.parametrize("make", [photo_dataset, scan_dataset])
def test_mending_a_name_keeps_signature_and_corrections_and_reissues_every_object(web, make):
    clinic, client = web.clinic, web.client()
    clinic.receive(make())
    clinic.finish()
    save(client, 1, {"tooth": {"numbering": "FDI", "number": 21}}, sign=True).raise_for_status()
    clinic.finish()
    before, filed, sent = (
        read(client, 1)["analysis"],
        copy.deepcopy(clinic.ehr.find("Observation")),
        len(clinic.in_pacs()),
    )
    mended, administrator = SIMULATED | {"given_name": "Patient Ö"}, web.client("administrator")
    assert preview(administrator, 1, mended)["kind"] == "mend"
    refile(administrator, 1, mended).raise_for_status()
    clinic.finish()
    assert (read(client, 1)["analysis"], patient_of(client, 1)[1]) == (before, "Simulated Patient Ö")
    now = clinic.ehr.find("Observation")
    assert [(each["id"], each["status"]) for each in now] == [(each["id"], each["status"]) for each in filed]
    assert observation_values(now) == observation_values(filed)
    reissued = clinic.in_pacs()[sent:]
    assert {(each.Modality, str(each.PatientName)) for each in reissued} == {
        (each, "Simulated^Patient Ö") for each in ("SEG", "SR", "OT", "DOC")
    }
    assert {each.VerificationFlag for each in reissued if each.Modality == "SR"} == {"VERIFIED"}
    assert len({each.SOPInstanceUID for each in clinic.in_pacs()}) == len(clinic.in_pacs())
    assert ",clinician," in client.get("/api/export/values.csv").text.splitlines()[1].split("signed")[1]

    save(client, 1, {"surface": "lingual"}, sign=True).raise_for_status()
    clinic.finish()
    assert {str(each.PatientName) for each in clinic.in_pacs()[sent:]} == {"Simulated^Patient Ö"}


def test_a_mended_birth_date_holds_for_the_day_and_frees_what_was_held(web):
    clinic, client = web.clinic, web.client()
    wrong = {"PatientBirthDate": "19801001"}
    clinic.receive(assign(photo_dataset(1), **wrong), photo_dataset(2))
    overview = clinic.finish()
    assert (len(overview.held_inputs), overview.outboxes["ehr"].held) == (1, 2)
    refile(client, 1, SIMULATED).raise_for_status()
    upload(client, png(3), patient=SIMULATED, taken_on=DAY).raise_for_status()
    clinic.receive(assign(photo_dataset(4), **wrong))  # the camera still has it wrong
    overview = clinic.finish()
    assert (overview.held_inputs, overview.outboxes["ehr"].held, len(clinic.rows(Visit))) == ([], 0, 1)
    assert [patient_of(client, each)[2] for each in standing(client)] == ["1980-01-01"] * 4
    clinic.receive(assign(photo_dataset(5, taken_on=date(2026, 3, 3)), **wrong))
    assert len(clinic.finish().held_inputs) == 1


def test_details_can_be_mended_after_retention(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(scan_dataset())
    clinic.analyse()
    save(client, 1, sign=True).raise_for_status()
    clinic.finish()
    clinic.restart(clinic.config.model_copy(update={"keep_days": 1e-9}))
    tidy(clinic.store)
    assert client.get("/api/inputs/1/patient").json()["name"] == "Simulated^Patient"
    refile(client, 1, SIMULATED | {"given_name": "Patient M"}).raise_for_status()
    assert not clinic.finish().warned
    assert (clinic.in_pacs("SR")[-1].PatientName, read(client, 1)["row"]["review"]) == (
        "Simulated^Patient M",
        "signed",
    )


def test_a_rejected_scan_does_not_come_back_under_whoever_has_its_id_now(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(photo_dataset(1))
    clinic.analyse()
    reject(client, 1).raise_for_status()
    clinic.receive(assign(photo_dataset(2), **AS_OTHER))
    assert not clinic.finish().held_inputs
    assert "is now that of Zweite" in client.post("/api/results/1/analysis", json={"revision": 2}).text


def test_two_ids_are_merged_into_one_history_and_parted_again(web):
    clinic, client = web.clinic, web.client()
    tooth = {"tooth": Tooth("FDI", 11)}
    second = photo_dataset(2, id="OLD-9", taken_on=date(2025, 6, 1), **tooth)
    clinic.receive(photo_dataset(1, **tooth), second, assign(photo_dataset(3, id=OTHER["id"]), **AS_OTHER))
    clinic.receive(photo_dataset(1, id="OLD-9", **tooth))  # the same pixels, under the other id
    assert len(clinic.finish().held_inputs) == 1

    def visits():
        return [each["id"] for each in client.get("/api/visits/1/history").json()["visits"]]

    assert (
        "Nothing shows that these are one person"
        in client.post("/api/visits/3/merging", json={"id": "SIM-0001"}).text
    )
    client.post("/api/visits/2/merging", json={"id": "SIM-0001"}).raise_for_status()
    assert (clinic.retry().held_inputs, visits(), len(standing(client))) == ([], ["OLD-9", "SIM-0001"], 3)
    assert "OLD-9" not in client.get("/api/export/values.csv").text
    assert (
        len({each["identifier"][1]["value"] for each in clinic.ehr.find("Observation")}) == 2
    )  # it knows one id
    client.delete("/api/visits/1/merging").raise_for_status()
    assert visits() == ["SIM-0001"]


def test_a_series_under_a_mistyped_name_is_one_decision_and_one_result(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(*as_series(scan_dataset()))
    clinic.finish()
    before, sent = read(client, 1), len(clinic.in_pacs())
    clinic.receive(*as_series(assign(scan_dataset(), PatientName="Simulatde^Patient")))
    assert [each.images for each in clinic.finish().held_inputs] == [12]
    client.post(f"/api/inputs/{held_inputs(client)[0]['id']}/refiling", json=SIMULATED).raise_for_status()
    assert (clinic.finish().held_inputs, read(client, 1), len(clinic.in_pacs())) == ([], before, sent)
    assert len(clinic.rows(Input, Input.state == InputState.DISCARDED)) == 12


def test_known_pixels_under_another_id_name_both_and_filed_back_make_no_second_result(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(photo_dataset(), assign(photo_dataset(id=OTHER["id"]), **AS_OTHER))
    clinic.finish()
    (held,) = held_inputs(client)
    assert (held["stated"]["id"], held["known"]["id"], held["shares_id"]) == ("SIM-0002", "SIM-0001", False)
    client.post(f"/api/inputs/{held['id']}/refiling", json=SIMULATED).raise_for_status()
    assert (clinic.finish().results, result_ids(client)) == ({"measured": 1}, [1])


def test_mending_starts_from_all_that_is_known_of_the_person(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(assign(photo_dataset(1), PatientBirthDate=""), photo_dataset(2))
    clinic.analyse()
    assert client.get("/api/inputs/1/patient").json()["birth_date"] == "1980-01-01"
    married = SIMULATED | {"family_name": "Married"}
    assert preview(client, 1, married)["kind"] == "mend"
    refile(client, 1, married).raise_for_status()
    assert patient_of(client, 2) == ("SIM-0001", "Married Patient", "1980-01-01")


def test_mending_somebody_elses_ct_leaves_the_ids_owner_alone(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(assign(not_ours(), **AS_OTHER), photo_dataset(1))
    clinic.analyse()
    refile(client, 1, OTHER | {"id": "SIM-0001", "given_name": "Andere"}).raise_for_status()
    clinic.receive(
        photo_dataset(2), assign(photo_dataset(3), PatientName="Zweite^Andere", PatientBirthDate="19900203")
    )
    assert [each.input_id for each in clinic.finish().held_inputs] == [4]
    assert {patient_of(client, each)[1] for each in standing(client)} == {"Simulated Patient"}


def test_the_record_follows_a_rejection_and_its_undoing(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(photo_dataset(1), assign(photo_dataset(2), PatientBirthDate=""))
    clinic.analyse()
    reject(client, 1).raise_for_status()
    assert patient_of(client, 2)[2] == ""
    client.post("/api/results/1/analysis", json={"revision": 2}).raise_for_status()
    clinic.receive(assign(photo_dataset(3, taken_on=date(2026, 2, 2)), PatientBirthDate="19900203"))
    assert len(clinic.finish().held_inputs) == 1


def test_an_upload_stays_out_of_a_study_that_has_another_persons_name(web):
    clinic, client = web.clinic, web.client()
    upload(client, png(1), patient=OTHER | {"id": "SIM-0001"}, taken_on=DAY).raise_for_status()
    clinic.analyse()
    reject(client, 1).raise_for_status()
    upload(client, png(2), patient=SIMULATED, taken_on=DAY).raise_for_status()
    clinic.finish()
    assert len({each.StudyInstanceUID for each in clinic.in_pacs("XC")}) == 2


def test_known_pixels_without_an_id_are_not_dropped_under_another_name(web):
    second = assign(photo_dataset(id=""), **AS_OTHER, SOPInstanceUID="1.2.1", StudyInstanceUID="1.2.3")
    web.clinic.receive(photo_dataset(id=""), second)
    (held,) = web.clinic.finish().held_inputs
    assert "Zweite Prüfung, born 1990-02-03, no id" in held.reason


def test_same_person_settles_a_conflict_of_sex(web):
    clinic = web.clinic
    clinic.receive(
        *(
            assign(photo_dataset(seed), PatientBirthDate="", PatientSex=sex)
            for seed, sex in ((1, "M"), (2, "F"))
        )
    )
    clinic.admit()
    web.client().post("/api/inputs/2/confirming").raise_for_status()
    assert clinic.finish().results == {"measured": 2}
