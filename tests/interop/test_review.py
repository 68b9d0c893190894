"""From a DICOM push, through a clinician's browser, to Orthanc and a FHIR server."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.interop import peers
from tests.interop.practice import node_between_peers
from tests.support.browser import chromium, logged_in
from tests.support.clinic import open_clinic
from tests.support.datasets import photo_dataset, save, scan_dataset, simulated_photo
from tests.support.plaque_page import PLAQUE, TEETH, drag, press, spot
from tests.support.reports import observation_values, report_values
from tests.support.review import PASSWORD, add_users, open_web, read, result_ids

pytestmark = pytest.mark.interop

expect.set_options(timeout=60_000)

OCT_FIELD_MM = 8.0


def wait_for_editor(page, title):
    expect(page).to_have_title(re.compile(title))
    page.locator("#stage[data-ready]").wait_for()


def headline(page):
    return float(page.locator("#headline").inner_text().split()[0])


def correct_scan(page):
    def settle():
        page.locator(".oct:not([data-busy])").wait_for()

    def pull(selector, start, by_px):
        box = page.locator(selector).bounding_box()
        x, y = box["x"] + start[0] * box["width"], box["y"] + start[1] * box["height"]
        drag(page, (x, y), (x + by_px[0], y + by_px[1]))
        settle()

    before_mm, px_per_mm = headline(page), page.locator(".b-scan").bounding_box()["height"] / OCT_FIELD_MM
    press(page, "Whole line")
    pull(".projection .grip.crest", (0.5, 0.5), (0, 0.5 * px_per_mm))
    assert headline(page) == pytest.approx(before_mm + 0.5, abs=0.06)
    for tool, start in (("Not visible", (0.01, 0.9)), ("Draw", (0.01, 5.8 / OCT_FIELD_MM))):
        press(page, tool)
        pull(".projection", start, (60, 0))
        press(page, "Sign")
        expect(page.locator("#notice")).to_contain_text("Apply or cancel")
        press(page, "Apply")
        settle()
    press(page, "Left")
    settle()
    press(page, "Name the tooth")
    page.locator("#name-tooth").get_by_label("Tooth", exact=True).fill("21")
    page.locator("#name-tooth").get_by_label("Surface").select_option("buccal")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Tooth: FDI 21, buccal").wait_for()


def correct_photo(page):
    before, tags = page.locator("#headline").inner_text(), page.locator(".tooth-tag")
    page.mouse.click(*spot(page, PLAQUE))
    expect(page.locator("#headline")).not_to_have_text(before)
    press(page, "Merge")
    for tooth in TEETH[:2]:
        page.mouse.click(*spot(page, tooth))
    expect(tags).to_have_count(3)
    press(page, "Split")
    drag(page, spot(page, (310, 60)), spot(page, (305, 200)))
    expect(tags).to_have_count(4)
    press(page, "Number")
    page.mouse.click(*spot(page, TEETH[0]))
    page.keyboard.type("12\n")
    page.keyboard.press("Escape")
    expect(tags.first).to_contain_text("FDI 12")


def test_corrected_and_signed_values_reach_the_pacs_and_the_ehr(tmp_path):
    sources = (scan_dataset(), photo_dataset(1), photo_dataset(2))
    paths = [save(source, tmp_path / f"{number}.dcm") for number, source in enumerate(sources)]
    with node_between_peers(tmp_path, release="reviewed") as (node, pacs, chart):
        with node.running(), chromium() as browser:
            add_users(node.database)
            peers.storescu(node.config.dicom.port, *paths)
            node.wait_until_idle()
            assert chart.observations() == []
            with logged_in(browser, f"http://127.0.0.1:{node.config.web.port}") as page:
                page.get_by_role("link", name="Periodontal OCT").click()
                wait_for_editor(page, "Periodontal OCT")
                correct_scan(page)
                distance_mm = headline(page)
                press(page, "Sign")
                wait_for_editor(page, "Plaque photo")
                correct_photo(page)
                bqi = headline(page)
                with page.expect_navigation():
                    page.keyboard.press("Control+Enter")
                wait_for_editor(page, "Plaque photo")
                press(page, "Reject")
                page.get_by_label("Reason").fill("The image is too poor.")
                page.keyboard.press("Enter")
                expect(page.locator(".tile .tag")).to_have_text(["Signed", "Signed", "Withdrawn"])
            overview = node.wait_until_idle()
        held, filed = pacs.instances(), chart.observations()

    assert [(each.held, each.awaiting_sign_off) for each in overview.outboxes.values()] == [(0, 0), (0, 0)]
    assert {each["status"] for each in filed} == {"final"}
    values = observation_values(filed)
    assert {("gumline-crest", "scan", distance_mm, "mm"), ("bqi", "photo", bqi, "%")} <= set(values)
    assert {"21", "12"} <= {coding["code"] for each in filed for coding in each["bodySite"]["coding"]}
    verified = [each for each in held if each.get("VerificationFlag") == "VERIFIED"]
    assert {each.VerifyingObserverSequence[0].VerifyingObserverName.family_name for each in verified} == {
        "Test Clinician"
    }
    assert sorted({value for each in verified for value in report_values(each)}) == values
    series = {each.get("SeriesDescription") for each in held}
    assert {
        f"Gumline {name} segmentation (revision 2, signed)" for name in ("plaque", "periodontal")
    } < series
    assert {
        f"Gumline plaque {kind} (revision 2, WITHDRAWN)" for kind in ("report", "summaries", "rejection note")
    } < series


def test_a_photo_is_dropped_refiled_and_signed_with_its_visit(tmp_path):
    Image.fromarray(simulated_photo().photo.rgb).save(photo := tmp_path / "photo.png")
    with (
        open_clinic(tmp_path) as clinic,
        open_web(clinic) as web,
        chromium() as browser,
        logged_in(browser, web.url) as page,
    ):
        files = page.evaluate_handle(
            "bytes => { const dropped = new DataTransfer();"
            " dropped.items.add(new File([new Uint8Array(bytes)], 'a.png')); return dropped }",
            list(photo.read_bytes()),
        )
        page.dispatch_event("main", "drop", {"dataTransfer": files})
        press(page, "Analyse")
        expect(page.locator("#upload .problem")).to_contain_text("a.png: This file is not DICOM")
        typed = {
            "Patient id": "SIM-0010",
            "Family name": "Simulated",
            "Given name": "Patient",
            "Taken on": "2026-03-01",
        }
        for label, words in typed.items():
            page.get_by_label(label).fill(words)
        with page.expect_navigation():
            press(page, "Analyse")
        clinic.finish()

        page.goto("/problems")
        page.get_by_role("link", name="Check the patient").first.click()
        press(page, "Wrong patient")
        expect(page.get_by_label("Born")).to_have_value("")
        for label in ("Family name", "Given name"):
            page.get_by_label(label).fill(typed[label])
        page.get_by_label("Patient id").fill("SIM-0001")
        press(page, "Continue")
        expect(page.locator("#consequences")).to_contain_text("come back unsigned")
        press(page, "Move and withdraw")
        page.get_by_role("heading", name="No result of this visit stands").wait_for()
        clinic.finish()

        page.goto("/")
        page.get_by_role("link", name="Whole visit").click()
        press(page, "Sign all 1")
        expect(page.locator(".tile .tag")).to_have_text("Signed")
        clinic.finish()
        assert {each["status"] for each in clinic.ehr.find("Observation")} == {"final"}
        (signed,) = result_ids(web.client(), "signed")
        assert read(web.client(), signed)["row"]["patient"]["id"] == "SIM-0001"


def test_an_administrator_adds_a_user_who_makes_a_token(tmp_path):
    with open_clinic(tmp_path) as clinic, open_web(clinic) as web, chromium() as browser:
        with logged_in(browser, web.url, "administrator") as page:
            page.get_by_role("link", name="Users").click()
            press(page, "Add a user")
            form = page.locator("#add-user")
            for label, words in {
                "User name": "second",
                "Full name": "Second Tester",
                "Password": PASSWORD,
            }.items():
                form.get_by_label(label).fill(words)
            press(page, "Add")
            with page.expect_response("**/role"):
                page.get_by_label("Role of second").select_option("clinician")
        with logged_in(browser, web.url, "second") as page:
            page.get_by_role("link", name="Second Tester clinician").click()
            press(page, "Make a token")
            expect(page.locator("#token code")).not_to_be_empty()
            program = {"Authorization": f"Bearer {page.locator('#token code').inner_text()}"}
            press(page, "Log out")
            page.get_by_role("heading", name="Log in").wait_for()
        assert web.stranger().get("/api/results", headers=program).json() == {"rows": [], "older": None}
