"""Carrying one photo's corrections to the others of its series."""

from dataclasses import replace

import pytest

from dicom_io.instances.wrapping import wrap
from node.demo.samples import SUBJECT
from node.review import editors
from node.review.cases import Case
from pipelines.images import Photo
from pipelines.plaque.simulator import simulate_photo
from tests.benchmarks.plaque_alterations import with_gains
from tests.benchmarks.plaque_painting import paint_plaque
from tests.support.datasets import photo_dataset, scan_dataset, simulated_photo
from tests.support.review import all_plaque_on_a_tooth, read, reject, result_ids, save


def analysed(web, *datasets):
    web.clinic.receive(*datasets)
    web.clinic.analyse()
    client = web.client()
    return client, result_ids(client)


def preview_series(client, result_id):
    """After all the plaque along the gum of `photo_dataset(1)` was called clean."""
    step = {"kind": "flip", "at_px": [301, 71], "to": "clean_tooth", "whole_patch": True}
    return client.post(f"/api/results/{result_id}/series-preview", json={"edits": {"steps": [step]}})


def apply(client, effect, threshold, **changes):
    form = {"revision": effect["revision"], "values_digest": effect["after"]["values_digest"]}
    return client.post(
        f"/api/results/{effect['result_id']}/threshold", json=form | {"threshold": threshold} | changes
    )


@pytest.fixture
def pair(web):
    """A client, the id of the corrected photo, the threshold, and its effect on the one other photo."""
    client, (corrected, _) = analysed(web, photo_dataset(1), photo_dataset(8))
    series = preview_series(client, corrected).raise_for_status().json()
    (effect,) = series["photos"]
    return client, corrected, series["threshold"], effect


def test_the_preview_stores_nothing_and_what_it_shows_is_what_is_saved(pair):
    client, corrected, threshold, effect = pair
    other = effect["result_id"]
    before, now = read(client, other), client.post(f"/api/results/{other}/preview", json={}).json()
    assert (before["revision"], before["analysis"]["values"][0]) == (1, effect["before"])
    assert now["overlay"] == effect["overlay_before"] != effect["after"]["overlay"]
    assert threshold > now["view"]["divergence_threshold"]
    assert 0 < effect["after"]["values"][0]["value"] < effect["before"]["value"]

    assert apply(client, effect, threshold).status_code == 204
    saved = read(client, other)["analysis"]
    assert saved["values"] == effect["after"]["values"]
    assert saved["corrections"]["edits"] == {"steps": [], "divergence_threshold": threshold}
    assert (saved["automatic"], saved["signatures"]) == (effect["before"], [])
    assert read(client, corrected)["revision"] == 1
    (again,) = preview_series(client, corrected).json()["photos"]
    assert (again["after"], again["left_because"]) == (None, "It has this correction already.")


def test_only_a_clinician_saves_and_only_the_revision_and_values_shown(web, pair):
    client, corrected, threshold, effect = pair
    for role in ("viewer", "administrator"):
        assert preview_series(web.client(role), corrected).status_code == 403
        assert apply(web.client(role), effect, threshold).status_code == 403
    assert apply(client, effect, threshold / 2).status_code == 409
    assert apply(client, effect, 0).status_code == 422
    assert read(client, effect["result_id"])["revision"] == 1

    save(client, effect["result_id"], sign=True).raise_for_status()
    assert apply(client, effect, threshold).status_code == 409
    assert apply(client, effect, threshold, revision=2).json() == {
        "detail": "This result is signed, so a change to it must be signed too."
    }
    assert read(client, effect["result_id"])["analysis"]["values"][0] == effect["before"]


def test_signed_flipped_and_unmeasured_photos_are_left_alone_and_numbers_are_kept(web):
    dark = photo_dataset(5)
    dark.PixelData = (dark.pixel_array // 10).tobytes()
    client, ids = analysed(web, *map(photo_dataset, (1, 2, 3, 4)), dark)
    corrected, signed, flipped, numbered, unmeasured = ids
    save(client, signed, sign=True).raise_for_status()
    save(client, flipped, all_plaque_on_a_tooth(client, flipped)).raise_for_status()
    at_px = all_plaque_on_a_tooth(client, numbered)["edits"]["steps"][0]["at_px"]
    step = {"kind": "number", "at_px": at_px, "tooth": {"numbering": "FDI", "number": 13}}
    save(client, numbered, {"edits": {"steps": [step]}}).raise_for_status()

    series = preview_series(client, corrected).json()
    assert [(each["result_id"], each["left_because"], bool(each["after"])) for each in series["photos"]] == [
        (signed, "It is signed.", False),
        (flipped, "It has corrections of its own.", False),
        (numbered, None, True),
        (unmeasured, "It could not be measured.", False),
    ]
    apply(client, series["photos"][2], series["threshold"]).raise_for_status()
    assert read(client, numbered)["analysis"]["corrections"]["edits"]["steps"] == [step]


def test_a_threshold_comes_off_again_and_leaves_splits_and_numbers(pair):
    client, _, threshold, effect = pair
    other = effect["result_id"]
    first, second, *_ = (each["inside_px"] for each in effect["after"]["view"]["teeth"][1:])
    steps = [
        {"kind": "split", "line_px": [[first[0], 0], [first[0], 269]]},
        {"kind": "number", "at_px": second, "tooth": {"numbering": "FDI", "number": 13}},
    ]
    save(client, other, {"edits": {"steps": steps}}).raise_for_status()
    before = read(client, other)["analysis"]
    for revision, each in ((2, threshold), (3, None)):
        form = {"revision": revision, "threshold": each}
        client.post(f"/api/results/{other}/threshold", json=form).raise_for_status()
        assert (read(client, other)["analysis"]["values"] == before["values"]) == (each is None)
    assert read(client, other)["analysis"]["corrections"] == before["corrections"]


def test_only_photos_like_the_corrected_one_are_advised(web):
    rgb = simulated_photo(1).photo.rgb
    others = [rgb[:, ::-1].copy(), with_gains(rgb, (0.6, 0.6, 0.6)), with_gains(rgb, (0.8, 1, 1))]
    client, (corrected, *_) = analysed(
        web, photo_dataset(1), *(wrap(Photo(each), SUBJECT) for each in others)
    )
    alike, darker, greener = (
        each["unlike_because"] for each in preview_series(client, corrected).json()["photos"]
    )
    assert (alike, "darker" in darker, "another colour" in greener) == (None, True, True)


def test_rejected_photos_other_series_and_other_patients_are_not_offered(web):
    elsewhere = photo_dataset(3)
    elsewhere.SeriesInstanceUID = "1.2.3.4"
    others = (photo_dataset(2), elsewhere, photo_dataset(4, id="SIM-0002"))
    client, (corrected, rejected, *_) = analysed(web, photo_dataset(1), *others)
    reject(client, rejected).raise_for_status()
    assert preview_series(client, corrected).json()["photos"] == []


def test_a_photo_that_would_lose_its_value_or_keep_it_is_left_alone(web):
    clean = simulate_photo(3, coverage_percent=0, size_px=(480, 270))
    coated = Photo(paint_plaque(clean.photo.rgb, clean.labels > 0, 60, "faint", seed=0))
    client, (corrected, *_) = analysed(
        web, photo_dataset(1), wrap(coated, SUBJECT), wrap(clean.photo, SUBJECT)
    )
    effect, same = preview_series(client, corrected).json()["photos"]
    assert (same["after"], same["left_because"]) == (None, "Its values would stay the same.")
    assert effect["left_because"].startswith("It would lose its value. ")
    assert (effect["after"], effect["before"]["value"]) == (None, pytest.approx(60, abs=2))


def test_a_change_of_version_does_not_pass_for_the_thresholds_effect(pair, monkeypatch):
    client, corrected, *_ = pair
    original = Case.editable.fget

    def from_an_older_version(case):
        return (
            original(case) if case.result_id == corrected else replace(original(case), values_digest="other")
        )

    monkeypatch.setattr(Case, "editable", property(from_an_older_version))
    editors._check_reproduced_once.cache_clear()  # as the restart for an upgrade does
    (effect,) = preview_series(client, corrected).json()["photos"]
    assert effect["left_because"].startswith("This version of Gumline no longer gives")
    assert effect["after"] is None


def test_a_threshold_needs_a_photo_with_a_flip(web):
    client, (photo, scan) = analysed(web, photo_dataset(), scan_dataset())
    unflipped, oct_scan = (
        client.post(f"/api/results/{id_}/series-preview", json={}) for id_ in (photo, scan)
    )
    assert (unflipped.status_code, oct_scan.status_code) == (422, 422)
    assert unflipped.json()["detail"].startswith("These corrections say nothing about the threshold")
    assert oct_scan.json()["detail"] == "Only a photo's corrections carry over to its series."
    assert (
        client.post(f"/api/results/{scan}/threshold", json={"revision": 1, "threshold": 9}).status_code == 422
    )
