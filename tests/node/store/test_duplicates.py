"""The same pixels are charted once."""

import pytest
from highdicom.sr import CodedConcept

from dicom_io.elements import assign
from node.config.profiles import Profile
from node.store.tables import Input
from node.upkeep.tidying import tidy
from tests.node.review.test_grading import BY_HAND, blurred_dataset
from tests.support.datasets import as_series, photo_dataset, scan_dataset, simulated_scan
from tests.support.filing import SIMULATED, held_inputs
from tests.support.review import read, reject, result_ids, save

NEW_UIDS = {"SOPInstanceUID": "1.2.1", "SeriesInstanceUID": "1.2.2", "StudyInstanceUID": "1.2.3"}
FORMS = {"volume": lambda **changes: [assign(scan_dataset(), **changes)]}
FORMS["series"] = lambda **changes: as_series(assign(scan_dataset(), **changes))


def results_in(clinic):
    return [each.SOPInstanceUID for each in clinic.in_pacs() if each.Manufacturer == "Gumline"]


@pytest.mark.parametrize("form", FORMS)
def test_a_resend_under_any_uids_and_spelling_makes_no_second_result(web, form):
    clinic, respelled = web.clinic, {"PatientName": "SIMULATED^Patient^M"}
    clinic.receive(*FORMS[form]())
    clinic.finish()
    sent, filed = results_in(clinic), dict(clinic.ehr.resources)
    for changes in (respelled, NEW_UIDS, {"SOPInstanceUID": "1.2.4"} | respelled):
        clinic.receive(*FORMS[form](**changes))
        overview = clinic.finish()
        assert (overview.results, overview.held_inputs, overview.is_idle) == ({"measured": 1}, [], True)
    assert (result_ids(web.client()), results_in(clinic), clinic.ehr.resources) == ([1], sent, filed)

    clinic.restart(clinic.config.model_copy(update={"keep_days": 1e-9}))
    tidy(clinic.store)
    assert {each.result_id for each in clinic.rows(Input, Input.removed_at.is_(None))} == {1}


def test_a_series_that_mends_a_gap_is_no_copy_but_one_that_overlaps_a_measured_one_waits(web):
    clinic, client = web.clinic, web.client()
    frames = FORMS["series"]()
    clinic.receive(*frames[:4], *frames[6:])
    assert clinic.finish().results == {"not_measured": 1}
    clinic.receive(*FORMS["series"](**NEW_UIDS)[:9])
    assert clinic.finish().results == {"not_measured": 1, "measured": 1}
    clinic.receive(*FORMS["series"](SOPInstanceUID="1.3.1", SeriesInstanceUID="1.3.2"))
    assert clinic.finish().results == {"not_measured": 1, "measured": 1, "skipped": 1}
    _, short, whole = result_ids(client)
    assert f"Result {short} has some of the same B-scans" in read(client, whole)["row"]["reason"]
    reject(client, short).raise_for_status()
    client.post(f"/api/results/{whole}/analysis", json={"revision": 0}).raise_for_status()
    assert clinic.finish().results == {"not_measured": 1, "measured": 1, "withdrawn": 1}
    assert "has the same pixels" in client.post(f"/api/results/{short}/analysis", json={"revision": 2}).text


def test_the_same_photo_with_another_tooth_is_neither_charted_twice_nor_dropped(web):
    clinic, client = web.clinic, web.client()
    tooth = [CodedConcept("422653006", "SCT", "11")]
    clinic.receive(
        photo_dataset(),
        assign(photo_dataset(), SOPInstanceUID="1.2.1", PrimaryAnatomicStructureSequence=tooth),
    )
    clinic.finish()
    (held,) = held_inputs(client)
    url = f"/api/inputs/{held['id']}/refiling"
    assert (
        "another tooth" in held["reason"],
        "reject that first" in client.post(url, json=SIMULATED).text,
    ) == (True, True)
    reject(client, 1).raise_for_status()
    client.post(url, json=SIMULATED).raise_for_status()
    clinic.analyse()
    assert [read(client, each)["analysis"]["tooth"]["number"] for each in result_ids(client, "awaiting")] == [
        11
    ]


def test_a_volume_that_lacked_its_spacing_is_measured_when_it_is_exported_again(clinic):
    clinic.receive(assign(scan_dataset(), PixelSpacing=None))
    clinic.analyse()
    clinic.receive(assign(scan_dataset(), **NEW_UIDS))
    assert clinic.finish().results == {"not_measured": 1, "measured": 1}


@pytest.fixture
def profiled(web):
    """The scanner states a spacing that is a fifth too small."""
    spacing = simulated_scan().volume.spacing
    profile = Profile(
        name="oct", sender="SCANNER", spacing_mm={"depth": spacing.depth_mm, "a_line": spacing.a_line_mm}
    )
    web.clinic.restart(web.clinic.config.model_copy(update={"profiles": (profile,)}))
    return (
        web.clinic,
        web.client(),
        {"PixelSpacing": [round(spacing.depth_mm, 6), round(0.8 * spacing.a_line_mm, 6)]},
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("uids", [{}, NEW_UIDS], ids=["same UIDs", "new UIDs"])
@pytest.mark.parametrize("senders", [("PACS", "SCANNER"), ("SCANNER", "PACS")])
def test_a_senders_profile_holds_whichever_copy_comes_first(profiled, form, uids, senders):
    clinic, client, stated = profiled
    for sender, changes in zip(senders, (stated, stated | uids), strict=True):
        clinic.receive(*FORMS[form](**changes), sender=sender)
        clinic.finish()
    (result_id,) = result_ids(client)
    truth_mm = simulated_scan().distance_mm.mean()
    assert read(client, result_id)["analysis"]["values"][0]["value"] == pytest.approx(truth_mm, abs=0.12)


def test_a_signed_result_is_flagged_and_stays_as_it_is(profiled):
    clinic, client, stated = profiled
    clinic.receive(*FORMS["volume"](**stated), sender="PACS")
    clinic.analyse()
    save(client, 1, sign=True).raise_for_status()
    signed = read(client, 1)["analysis"]
    clinic.receive(*FORMS["volume"](**stated))
    (warned,) = clinic.finish().warned
    assert (read(client, 1)["analysis"], "profile 'oct'" in warned.reason) == (signed, True)
    assert all("may give other values" in client.get(page).text for page in ("/results/1", "/problems"))
    client.post("/api/results/1/keeping", json={"revision": 2}).raise_for_status()
    clinic.receive(*FORMS["volume"](**stated))
    assert not clinic.finish().warned


@pytest.mark.parametrize("uids", [{}, {"SOPInstanceUID": "1.2.1"}], ids=["same UIDs", "new UIDs"])
def test_a_series_that_is_exported_again_with_its_tooth_never_joins_the_first(web, uids):
    clinic, client = web.clinic, web.client()
    clinic.receive(*FORMS["series"]())
    clinic.finish()
    tooth = [CodedConcept("422653006", "SCT", "11")]
    clinic.receive(*FORMS["series"](PrimaryAnatomicStructureSequence=tooth, **uids))
    (held,) = clinic.finish().held_inputs
    assert (held.images, read(client, 1)["revision"]) == (12, 1)
    reject(client, 1).raise_for_status()
    client.post(f"/api/inputs/{held.input_id}/refiling", json=SIMULATED).raise_for_status()
    overview = clinic.finish()
    assert (overview.held_inputs, overview.results) == ([], {"withdrawn": 1, "measured": 1})


def test_a_photo_without_a_number_gets_none_while_its_copy_has_one(web):
    clinic, client = web.clinic, web.client()
    tooth = [CodedConcept("422653006", "SCT", "11")]
    clinic.receive(blurred_dataset())
    clinic.analyse()
    clinic.receive(assign(blurred_dataset(), SOPInstanceUID="1.2.1", PrimaryAnatomicStructureSequence=tooth))
    clinic.analyse()
    first, second = result_ids(client)
    save(client, second, BY_HAND, sign=True).raise_for_status()
    again = client.post(f"/api/results/{first}/analysis", json={"revision": 1})
    assert all("same pixels" in each.text for each in (save(client, first, BY_HAND, sign=True), again))
    assert clinic.finish().results == {"not_measured": 1, "measured": 1}
