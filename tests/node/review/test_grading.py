"""Photos that get no number by themselves: unsure, skipped, refused, or of an unknown tooth."""

from dataclasses import replace
from io import BytesIO

import cv2
import pytest
from PIL import Image
from pypdf import PdfReader

from dicom_io.instances.wrapping import wrap
from node.demo.samples import SUBJECT
from node.review.cases import Case
from node.store.marks import set_mark
from node.store.restored import RESTORED_AT
from node.store.tables import AuditEvent, Result
from pipelines.images import Photo
from pipelines.teeth import Tooth
from tests.support.datasets import (
    not_ours,
    photo_dataset,
    scan_dataset,
    simulated_photo,
    unsure_dataset,
    white_light_dataset,
    with_raw,
)
from tests.support.reports import observation_values, report_values
from tests.support.review import read, reject, result_ids, save

BRUSH = {
    "kind": "brush",
    "line_px": [[0, 60], [479, 60]],
    "radius_px": 50,
    "to": "plaque",
    "teeth_only": True,
}
BY_HAND = {"edits": {"by_hand": True, "steps": [BRUSH]}}


def blurred_dataset():
    return wrap(Photo(cv2.GaussianBlur(simulated_photo().photo.rgb, (0, 0), 9)), SUBJECT)


def received(web, *datasets):
    web.clinic.receive(*datasets)
    web.clinic.finish()
    return web.client(), *result_ids(web.client())


def say(client, result_id, light):
    form = {"revision": read(client, result_id)["revision"], "light": light}
    return client.post(f"/api/results/{result_id}/light", json=form)


def made_here(clinic):
    return [each for each in clinic.in_pacs() if each.Manufacturer == "Gumline"]


def test_an_unsure_photo_sends_nothing_until_a_clinician_says_fluorescence(web):
    client, photo = received(web, unsure_dataset())
    row = read(client, photo)["row"]
    assert (row["status"], row["review"], row["is_unsure"], "unsure" in row["reason"]) == (
        "skipped",
        None,
        True,
        True,
    )
    assert (result_ids(client, "unsure"), result_ids(client, "awaiting")) == ([photo], [])
    assert (made_here(web.clinic), web.clinic.ehr.find("Observation")) == ([], [])
    assert "Say which light it is" in client.get("/").text
    assert Image.open(BytesIO(client.get(f"/api/results/{photo}/pictures/photo").content)).size == (480, 270)
    assert say(web.client("administrator"), photo, "fluorescence").status_code == 403

    say(client, photo, "fluorescence").raise_for_status()
    analysis = read(client, photo)["analysis"]
    assert analysis["values"][0]["value"] == analysis["automatic"]["value"] == pytest.approx(25, abs=3)
    assert (result_ids(client, "unsure"), result_ids(client, "awaiting")) == ([], [photo])
    assert say(client, photo, "white").status_code == 409
    save(client, photo, {"edits": {"steps": [BRUSH]}}, sign=True).raise_for_status()
    web.clinic.finish()
    assert {each["status"] for each in web.clinic.ehr.find("Observation")} == {"final"}


def test_white_light_ends_the_question_and_sends_nothing(web):
    client, photo = received(web, unsure_dataset())
    say(client, photo, "white").raise_for_status()
    web.clinic.finish()
    row = read(client, photo)["row"]
    assert (row["status"], row["is_unsure"], "white-light" in row["reason"]) == ("skipped", False, True)
    assert (result_ids(client, "unsure"), made_here(web.clinic)) == ([], [])
    assert [each.actor for each in web.clinic.rows(AuditEvent, AuditEvent.action == "said white light")] == [
        "clinician"
    ]


def test_no_answer_measures_plain_white_light(web):
    client, photo = received(web, white_light_dataset())
    assert say(client, photo, "fluorescence").status_code == 409
    assert save(client, photo, {"edits": {"steps": [BRUSH]}}).status_code == 422
    assert save(client, photo, sign=True).status_code == 422


def analyse_again(web, client, result_id):
    form = {"revision": read(client, result_id)["revision"]}
    client.post(f"/api/results/{result_id}/analysis", json=form).raise_for_status()
    web.clinic.finish()
    return read(client, result_id)


def test_analysing_again_keeps_the_answer_about_the_light(web):
    client, photo = received(web, unsure_dataset())
    say(client, photo, "fluorescence").raise_for_status()
    assert analyse_again(web, client, photo)["row"]["status"] == "measured"


def test_analysing_again_drops_a_grade_by_hand_and_asks_about_the_light(web):
    client, photo = received(web, unsure_dataset())
    save(client, photo, BY_HAND).raise_for_status()
    scan = analyse_again(web, client, photo)
    assert (scan["row"]["title"], scan["row"]["headline"]) == ("Plaque photo", "")
    assert (scan["analysis"]["corrections"]["edits"], result_ids(client, "unsure")) == ({}, [photo])
    assert "Sign all" not in client.get(f"/visits/{scan['row']['patient']['visit_id']}").text
    say(client, photo, "white").raise_for_status()
    assert (read(client, photo)["row"]["status"], result_ids(client, "unsure")) == ("withdrawn", [])


@pytest.mark.parametrize("make", [white_light_dataset, unsure_dataset, blurred_dataset])
def test_every_output_of_a_photo_graded_by_hand_says_so(web, make):
    client, photo = received(web, make())
    assert read(client, photo)["may_be_graded"]
    shown = client.post(f"/api/results/{photo}/preview", json=BY_HAND).raise_for_status().json()
    assert save(web.client("administrator"), photo, BY_HAND, sign=True).status_code == 403
    save(client, photo, BY_HAND, sign=True, values_digest=shown["values_digest"]).raise_for_status()
    web.clinic.finish()

    scan = read(client, photo)
    assert (scan["analysis"]["values"], scan["analysis"]["automatic"]["value"]) == (shown["values"], None)
    assert (scan["row"]["status"], scan["row"]["title"]) == ("measured", "Plaque photo · graded by hand")
    observations = web.clinic.ehr.find("Observation")
    assert ("bqi", "photo", shown["values"][0]["value"], "%") in observation_values(observations)
    for each in observations:
        assert each["status"] == "final"
        assert all(
            "graded by hand" in text.lower()
            for text in (each["code"]["text"], each["method"]["text"], each["note"][0]["text"])
        )
    assert "graded by hand" in web.clinic.ehr.find("DiagnosticReport")[0]["conclusion"]
    signed = [each for each in made_here(web.clinic) if ", signed)" in each.SeriesDescription]
    assert {each.Modality for each in signed} == {"SEG", "SR", "OT", "DOC"}
    for each in signed:
        makers = [maker.get("ContributionDescription", "") for maker in each.ContributingEquipmentSequence]
        assert "graded by hand" in " ".join(makers)
    for report in (each for each in signed if each.Modality == "SR"):
        assert sorted(report_values(report)) == observation_values(observations)
    assert "Graded by hand" in client.get(f"/visits/{scan['row']['patient']['visit_id']}/history").text
    pdf = client.get(f"/api/visits/{scan['row']['patient']['visit_id']}/report.pdf").content
    assert "graded by hand" in PdfReader(BytesIO(pdf)).pages[0].extract_text()

    assert save(client, photo, {"edits": {"steps": [BRUSH]}}, sign=True).status_code == 422
    save(
        client, photo, {"edits": {"by_hand": True, "steps": [BRUSH | {"radius_px": 80}]}}, sign=True
    ).raise_for_status()
    reject(client, photo).raise_for_status()


def test_only_colour_photos_without_a_number_are_offered(web):
    malformed = with_raw(not_ours(), "NumberOfFrames", b"n/a ")
    client, *ids = received(web, malformed, scan_dataset(), photo_dataset(), white_light_dataset())
    assert [read(client, each)["may_be_graded"] for each in ids] == [False, False, False, True]
    assert [("Grade by hand" in client.get(f"/results/{each}").text) for each in ids] == [
        False,
        False,
        False,
        True,
    ]
    assert save(client, ids[0], BY_HAND).status_code == save(client, ids[1], BY_HAND).status_code == 422


def test_a_refusal_of_an_older_model_can_be_graded_even_once_signed(web, monkeypatch):
    client, photo = received(web, blurred_dataset())
    save(client, photo, sign=True).raise_for_status()
    original = Case.editable.fget
    monkeypatch.setattr(
        Case, "editable", property(lambda case: replace(original(case), values_digest="other"))
    )
    save(client, photo, BY_HAND, sign=True).raise_for_status()
    assert read(client, photo)["row"]["status"] == "measured"


def test_after_a_restore_a_first_revision_outranks_any_that_was_lost(web):
    client, photo = received(web, white_light_dataset())
    with web.clinic.database.writing() as session:
        set_mark(session, RESTORED_AT, 1_800_000_000)
    save(client, photo, BY_HAND, sign=True).raise_for_status()
    assert read(client, photo)["revision"] > 1000


def test_a_tooth_is_missing_from_the_mouths_mean_until_it_is_placed(web):
    client, photo = received(web, photo_dataset(1, tooth=Tooth("FDI", 11)))
    scan = read(client, photo)
    visit = f"/api/visits/{scan['row']['patient']['visit_id']}"
    assert scan["row"]["title"] == "Plaque photo · whole photo (FDI 11 not yet placed)"
    assert client.get(visit).json()["means"][0].endswith("not measured. Missing: FDI 11.")

    def on_the_tooth():
        found = web.clinic.ehr.find("Observation")
        return [each.get("valueQuantity", {}).get("value") for each in found if "11" in str(each["bodySite"])]

    assert on_the_tooth() == [None]
    for tooth in client.post(f"/api/results/{photo}/preview", json={}).json()["view"]["teeth"][1:3]:
        step = {"kind": "number", "at_px": tooth["inside_px"], "tooth": {"numbering": "FDI", "number": 11}}
        save(client, photo, {"edits": {"steps": [step]}}).raise_for_status()
        web.clinic.finish()
        assert on_the_tooth() == [tooth["bqi"]]
        assert client.get(visit).json()["means"][0].endswith(f"{tooth['bqi']:g} % (tooth surfaces: 1).")
    assert web.clinic.rows(Result, Result.id == photo)[0].title == "Plaque photo · FDI 11"
