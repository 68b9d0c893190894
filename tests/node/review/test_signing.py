"""From a reviewer's decision to what the PACS and the EHR hold."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from dicom_io.elements import assign
from node.config.profiles import Profile
from node.store.tables import AuditEvent, Revision
from tests.support.datasets import as_series, photo_dataset, scan_dataset
from tests.support.reports import content_items, observation_values, report_values
from tests.support.review import all_plaque_on_a_tooth, read, reject, result_ids, save


def analysed(web, *datasets):
    web.clinic.receive(*datasets)
    web.clinic.finish()
    client = web.client()
    return client, result_ids(client)


def statuses(clinic, resource_type="Observation"):
    return {each["status"] for each in clinic.ehr.find(resource_type)}


def described(clinic, modality, words):
    return [each for each in clinic.in_pacs(modality) if words in each.get("SeriesDescription", "")]


def test_signing_verifies_the_report_and_releases_the_same_values_as_final(web):
    clinic = web.clinic
    clinic.change_destination("ehr", release="reviewed")
    client, (scan,) = analysed(web, scan_dataset())
    (unsigned,) = clinic.in_pacs("SR")
    assert not clinic.ehr.find("Observation")

    assert save(client, scan, sign=True).status_code == 204
    assert clinic.finish().outboxes["ehr"].awaiting_sign_off == 0
    (signed,) = described(clinic, "SR", "revision 2, signed")
    assert (signed.VerificationFlag, signed.PreliminaryFlag) == ("VERIFIED", "FINAL")
    assert signed.VerifyingObserverSequence[0].VerifyingObserverName.family_name == "Test Clinician"
    predecessor = signed.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert predecessor.ReferencedSOPInstanceUID == unsigned.SOPInstanceUID
    assert (
        report_values(signed) == report_values(unsigned) == observation_values(clinic.ehr.find("Observation"))
    )
    assert statuses(clinic) == statuses(clinic, "DiagnosticReport") == {"final"}
    uids = [each.SOPInstanceUID for each in clinic.in_pacs()]
    assert (len(clinic.in_pacs("SEG")), len(set(uids))) == (1, len(uids))
    assert save(client, scan, sign=True).json() == {"detail": "It is signed already."}


def test_a_pacs_that_waits_for_sign_off_gets_the_segmentation_with_the_signature(web):
    web.clinic.change_destination("pacs", release="reviewed")
    client, (photo,) = analysed(web, photo_dataset())
    save(client, photo, sign=True)
    web.clinic.finish()
    assert len(web.clinic.in_pacs("SEG")) == 1
    assert {each.VerificationFlag for each in web.clinic.in_pacs("SR")} == {"VERIFIED"}


def test_a_change_after_signing_goes_out_as_corrected_with_a_new_segmentation(web):
    clinic = web.clinic
    client, (photo,) = analysed(web, photo_dataset())
    save(client, photo, sign=True)
    clinic.finish()
    before, count = read(client, photo)["analysis"]["values"][0]["value"], len(clinic.ehr.find("Observation"))

    corrections = all_plaque_on_a_tooth(client, photo)
    shown = client.post(f"/api/results/{photo}/preview", json=corrections).json()
    assert "must be signed too" in save(client, photo, corrections).text
    assert save(client, photo, corrections, sign=True, values_digest="other").status_code == 409
    assert (
        save(client, photo, corrections, sign=True, values_digest=shown["values_digest"]).status_code == 204
    )
    clinic.finish()

    after = read(client, photo)["analysis"]
    assert after["values"] == shown["values"]
    assert after["values"][0]["value"] > before == after["automatic"]["value"]
    assert ("bqi", "photo", after["values"][0]["value"], "%") in observation_values(
        clinic.ehr.find("Observation")
    )
    assert (statuses(clinic), len(clinic.ehr.find("Observation"))) == ({"corrected"}, count)
    (edited,) = described(clinic, "SEG", "revision 3")
    assert edited.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"


def test_a_corrected_scan_carries_the_moved_crest_and_the_named_tooth(web):
    client, (scan,) = analysed(web, scan_dataset())
    before = client.post(f"/api/results/{scan}/preview", json={}).json()
    view = before["view"]
    position_mm = view["lines"]["crest"]["position_mm"][6] + 0.4 * view["rootward"]
    drag = {"kind": "drag", "landmark": "crest", "b_scan": 6, "position_mm": position_mm, "reach_mm": None}
    corrections = {
        "tooth": {"numbering": "Universal", "number": "9"},
        "surface": "lingual",
        "edits": {"steps": [drag]},
    }
    assert save(client, scan, corrections).status_code == 204
    web.clinic.finish()

    stored = read(client, scan)
    assert stored["row"]["title"] == "Periodontal OCT · FDI 21"
    assert stored["analysis"]["values"][0]["value"] == pytest.approx(
        before["values"][0]["value"] + 0.4, abs=0.05
    )
    assert {each["bodySite"]["coding"][1]["code"] for each in web.clinic.ehr.find("Observation")} == {"21"}
    assert statuses(web.clinic) == {"preliminary"}
    # What a page sends back is what it was given.
    assert save(client, scan, stored["analysis"]["corrections"]).json() == {
        "detail": "Nothing has been changed."
    }


def test_a_rejection_withdraws_everything_that_went_out(web):
    clinic = web.clinic
    client, (scan, photo) = analysed(web, scan_dataset(), photo_dataset())
    made = {each.SOPInstanceUID for each in clinic.in_pacs() if each.Manufacturer == "Gumline"}
    for result_id in (scan, photo):
        assert reject(client, result_id).status_code == 204
    clinic.finish()

    assert statuses(clinic) == statuses(clinic, "DiagnosticReport") == {"entered-in-error"}
    assert observation_values(clinic.ehr.find("Observation")) == []
    notes = clinic.in_pacs("KO")
    assert {note.ConceptNameCodeSequence[0].CodeValue for note in notes} == {"113001"}
    items = [each for note in notes for each in content_items(note) if "ReferencedSOPSequence" in each]
    assert {each.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for each in items} == made
    reports = described(clinic, "SR", "WITHDRAWN")
    assert (len(reports), len(described(clinic, "OT", "summaries (revision 2, WITHDRAWN)"))) == (3, 2)
    for report in reports:
        comments = " ".join(each.get("TextValue", "") for each in content_items(report))
        assert (report_values(report), "The image is too poor." in comments) == ([], True)
    assert result_ids(client, "rejected") == [scan, photo]
    assert save(client, scan, sign=True).status_code == 422

    client.post(f"/api/results/{photo}/analysis", json={"revision": 2}).raise_for_status()
    clinic.finish()
    assert (result_ids(client, "awaiting"), statuses(clinic, "DiagnosticReport")) == (
        [photo],
        {"preliminary"},
    )


def test_a_signed_visit_report_loses_a_rejected_value_although_a_late_photo_is_unsigned(web):
    clinic = web.clinic
    clinic.change_destination("ehr", release="reviewed")
    client, (first, second) = analysed(web, photo_dataset(1), photo_dataset(2))
    client.post("/api/signatures", json={"revisions": {first: 1, second: 1}}).raise_for_status()
    clinic.finish()
    kept, dropped = (read(client, each)["row"]["headline"] for each in (first, second))
    assert dropped in clinic.ehr.find("DiagnosticReport")[0]["conclusion"]

    analysed(web, photo_dataset(3))
    reject(client, second)
    clinic.finish()
    (report,) = clinic.ehr.find("DiagnosticReport")
    assert (report["status"], kept in report["conclusion"], dropped in report["conclusion"]) == (
        "corrected",
        True,
        False,
    )
    assert statuses(clinic) == {"final", "entered-in-error"}


def test_of_two_people_who_save_at_once_one_is_told(web):
    client, (photo,) = analysed(web, photo_dataset())
    changes = [all_plaque_on_a_tooth(client, photo, index) for index in (0, 1)]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda each: save(web.client(), photo, each, revision=1), changes))
    assert sorted(each.status_code for each in answers) == [204, 409]
    won = changes[[each.status_code for each in answers].index(204)]["edits"]["steps"][0]["at_px"]
    assert read(client, photo)["analysis"]["corrections"]["edits"]["steps"][0]["at_px"] == won
    folders = {each.folder.rpartition("/")[2] for each in web.clinic.rows(Revision)}
    assert {each.name for each in (web.clinic.config.data_dir / "results" / "0").iterdir()} == folders
    assert "clinician has changed this result" in reject_stale(client, photo).text
    assert [each.detail for each in web.clinic.rows(AuditEvent, AuditEvent.action == "corrected")] == [
        "revision 2, unsigned"
    ]


def reject_stale(client, result_id):
    return client.post(f"/api/results/{result_id}/rejection", json={"revision": 1, "reason": "Late."})


def test_a_new_calibration_alters_neither_a_signed_result_nor_a_correction(web):
    client, (photo,) = analysed(web, photo_dataset())
    values = read(client, photo)["analysis"]["values"]
    object.__setattr__(
        web.clinic.config, "profiles", (Profile(name="new", plaque={"divergence_threshold": 30}),)
    )
    assert client.post(f"/api/results/{photo}/preview", json={}).json()["values"] == values
    save(client, photo, sign=True)
    assert client.post(f"/api/results/{photo}/analysis", json={"revision": 2}).status_code == 422
    assert (
        client.post(f"/api/results/{photo}/threshold", json={"revision": 2, "threshold": 30}).status_code
        == 422
    )
    assert read(client, photo)["analysis"]["values"] == values


@pytest.mark.parametrize(
    ("corrections", "words"),
    [
        ({"edits": {"steps": [{"kind": "flip", "at_px": [9999, 1], "to": "plaque"}]}}, "outside"),
        ({"edits": {"steps": [{"kind": "paint"}]}}, "edits are invalid"),
        ({"tooth": {"numbering": "FDI", "number": 19}}, "not a tooth"),
        ({"tooth": {"numbering": "Triadan", "number": 104}}, "is a person"),
    ],
)
def test_a_bad_correction_gets_a_sentence_and_changes_nothing(web, corrections, words):
    web.clinic.receive(photo_dataset())
    web.clinic.analyse()
    answer = save(client := web.client(), 1, corrections)
    assert (answer.status_code, words in json.loads(answer.text)["detail"]) == (422, True)
    assert read(client, 1)["revision"] == 1


def test_a_rejection_goes_out_although_the_scan_is_analysed_again_first(web):
    clinic = web.clinic
    clinic.change_destination("ehr", release="reviewed")
    client, (photo,) = analysed(web, photo_dataset())
    save(client, photo, sign=True)
    clinic.finish()
    reject(client, photo)
    again = f"/api/results/{photo}/analysis"
    assert web.client("administrator").post(again, json={"revision": 3}).status_code == 403
    client.post(again, json={"revision": 3}).raise_for_status()
    assert clinic.finish().latest_unmeasured == []
    assert statuses(clinic) == statuses(clinic, "DiagnosticReport") == {"entered-in-error"}
    assert (
        len(clinic.in_pacs("KO")),
        [report_values(each) for each in described(clinic, "SR", "WITHDRAWN")],
    ) == (2, [[], []])

    save(client, photo, sign=True)
    clinic.finish()
    assert statuses(clinic) == statuses(clinic, "DiagnosticReport") == {"corrected"}


def test_a_late_b_scan_undoes_no_decision(web):
    *frames, late = as_series(assign(scan_dataset(), SOPInstanceUID="1.2.3"))
    client, (scan,) = analysed(web, *frames)
    save(client, scan, {"tooth": {"numbering": "FDI", "number": 21}}, sign=True)
    web.clinic.receive(late)
    (held,) = web.clinic.finish().held_inputs
    assert ("has been reviewed" in held.reason, read(client, scan)["row"]["review"]) == (True, "signed")


def test_a_correction_that_leaves_no_number_replaces_the_report(web):
    client, (scan,) = analysed(web, scan_dataset())
    hidden = {"kind": "hide", "landmark": "gumline", "first_b_scan": 0, "last_b_scan": 11}
    save(client, scan, {"edits": {"steps": [hidden]}}).raise_for_status()
    web.clinic.finish()
    assert [report_values(each) for each in described(web.clinic, "SR", "revision 2")] == [[]]


def test_a_replaced_calibration_file_alters_nothing_that_is_stored(web, tmp_path):
    def calibrate(scale):
        grid = [
            [a, b, a * 0.032 * scale, b * 0.125] for a in (0, 50, 100, 150, 199) for b in (0, 3, 6, 9, 11)
        ]
        (tmp_path / "scanner.json").write_text(json.dumps({"grid": grid}))

    calibrate(1.0)
    profile = Profile(name="scanner", periodontal={"calibration": tmp_path / "scanner.json"})
    object.__setattr__(web.clinic.config, "profiles", (profile,))
    client, (scan,) = analysed(web, scan_dataset())
    stored = read(client, scan)["analysis"]["values"]
    assert client.post(f"/api/results/{scan}/preview", json={}).json()["values"] == stored
    calibrate(1.1)
    assert client.post(f"/api/results/{scan}/preview", json={}).json()["values"] == stored
    save(client, scan, {"surface": "buccal"}, sign=True).raise_for_status()
    assert [each["value"] for each in read(client, scan)["analysis"]["values"]] == [
        each["value"] for each in stored
    ]
