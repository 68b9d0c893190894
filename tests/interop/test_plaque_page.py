"""The plaque editor in Chromium: what is saved is what was clicked."""

from contextlib import ExitStack
from itertools import count

import pytest
from playwright.sync_api import expect

from pipelines.teeth import Tooth
from tests.support.browser import TABLET, chromium, logged_in, open_editor
from tests.support.clinic import open_clinic
from tests.support.datasets import photo_dataset, unsure_dataset, white_light_dataset
from tests.support.plaque_page import GUM, PLAQUE, TEETH, WIDTH_PX, drag, photo_box, press, spot
from tests.support.review import open_web, read, result_ids, save

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    with open_clinic(tmp_path_factory.mktemp("clinic")) as clinic, open_web(clinic) as opened:
        yield opened


@pytest.fixture(scope="module")
def log_in(web):
    with chromium() as browser, ExitStack() as pages:
        yield lambda **options: pages.enter_context(logged_in(browser, web.url, **options))


@pytest.fixture(scope="module")
def page(log_in):
    return log_in()


@pytest.fixture(scope="module")
def new_series(web):
    """Analyses photos of a new patient, opens the first, and gives their ids."""
    patients = count()

    def make(page, seeds=(1,), **subject):
        patient = next(patients)
        for seed in seeds:
            photo = photo_dataset(seed, id=f"PATIENT-{patient}", **subject)
            # The node holds a photo whose pixels another patient has.
            photo.PixelData = bytes([patient]) + photo.PixelData[1:]
            web.clinic.receive(photo)
        web.clinic.analyse()
        ids = result_ids(web.client())[-len(seeds) :]
        page.set_default_timeout(20_000)
        open_editor(page, ids[0])
        return ids

    return make


def near(point_px):
    return pytest.approx(list(point_px), abs=0.7)


def touch(page, *moments):
    """Each moment lists where the fingers are."""
    session = page.context.new_cdp_session(page)
    for index, fingers in enumerate([*moments, []]):
        kind = "touchEnd" if not fingers else "touchMove" if index else "touchStart"
        points = [{"x": x, "y": y} for x, y in fingers]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def tags(page):
    return page.locator(".tooth-tag")


def saved_steps(web, page, result_id):
    """Saves, and checks that the page then shows the stored values."""
    with page.expect_navigation():
        press(page, "Save unsigned")
    analysis = read(web.client(), result_id)["analysis"]
    page.locator("#stage[data-ready]").wait_for()
    expect(page.locator("#headline")).to_have_text(analysis["values"][0]["text"])
    teeth = [value["text"] for value in analysis["values"] if value["region"].startswith("tooth-")]
    expect(tags(page).locator("strong")).to_have_text(teeth)
    return analysis["corrections"]["edits"]["steps"]


def flip(point_px, to, whole_patch=False):
    return {"kind": "flip", "at_px": near(point_px), "to": to, "whole_patch": whole_patch}


def test_clicks_flip_what_is_under_them_also_when_zoomed_and_a_pan_flips_nothing(web, page, new_series):
    (result,) = new_series(page)
    overlay = page.locator(".overlay")
    automatic, drawn = page.locator("#headline").inner_text(), overlay.get_attribute("src")
    page.mouse.click(*spot(page, GUM))
    expect(page.locator(".hint")).to_contain_text("That is background.")
    page.keyboard.press("o")
    expect(overlay).to_be_hidden()
    page.mouse.click(*spot(page, PLAQUE))
    expect(page.locator("#headline")).not_to_have_text(automatic)
    expect(overlay).to_be_visible()
    assert overlay.get_attribute("src") != drawn

    fitted, (x, y) = photo_box(page), spot(page, TEETH[2])
    page.mouse.move(x, y)
    page.mouse.wheel(0, -700)
    expect(overlay).not_to_have_js_property("width", round(fitted["width"]))
    assert photo_box(page)["width"] == pytest.approx(4 * fitted["width"], abs=1)
    drag(page, (x, y), (x - 90, y + 40))
    assert spot(page, TEETH[2]) == pytest.approx([x - 90, y + 40], abs=4)
    page.mouse.click(*spot(page, TEETH[2]))
    press(page, "Fit the photo")
    press(page, "Background")
    press(page, "Whole patch")
    page.mouse.click(*spot(page, TEETH[0]))
    assert saved_steps(web, page, result) == [
        flip(PLAQUE, "clean_tooth"),
        flip(TEETH[2], "plaque"),
        flip(TEETH[0], "background", whole_patch=True),
    ]


def test_teeth_are_merged_and_split_and_a_refused_step_changes_nothing(web, page, new_series):
    (result,) = new_series(page)
    before = tags(page).all_inner_texts()
    press(page, "Merge")
    for index in (0, 3):
        page.mouse.click(*spot(page, TEETH[index]))
    expect(page.locator("#notice")).to_contain_text("These teeth are not next to each other")
    assert tags(page).all_inner_texts() == before
    for index in (0, 1):
        page.mouse.click(*spot(page, TEETH[index]))
    expect(tags(page)).to_have_count(3)
    press(page, "Split")
    drag(page, spot(page, (310, 60)), spot(page, (305, 200)))
    expect(tags(page)).to_have_count(4)

    merge, split = saved_steps(web, page, result)
    assert merge == {"kind": "merge", "first_px": near(TEETH[0]), "second_px": near(TEETH[1])}
    assert (split["line_px"][0], split["line_px"][-1]) == (near((310, 60)), near((305, 200)))


@pytest.mark.parametrize(
    ("subject", "numbering", "typed", "names"),
    [
        ({}, "Universal", "10\n9\n\n\n", ["FDI 22", "FDI 21", "FDI 11", "FDI 12"]),
        ({"species": "dog"}, "Triadan", "403\n402\n\n\n", [f"Triadan {n}" for n in (403, 402, 401, 301)]),
    ],
)
def test_two_numbers_suggest_the_rest_of_a_row(web, page, new_series, subject, numbering, typed, names):
    (result,) = new_series(page, **subject)
    press(page, "Number")
    page.mouse.click(*spot(page, TEETH[0]))
    page.get_by_label("Numbering of the teeth").select_option(numbering)
    page.keyboard.type("99\n")
    expect(page.locator("#notice")).to_contain_text(f"is not a tooth in {numbering} numbering")
    page.get_by_label("Tooth number").select_text()
    page.keyboard.type(typed)
    expect(tags(page).locator("span")).to_have_text(names)
    assert [str(Tooth(**step["tooth"])) for step in saved_steps(web, page, result)] == names


def test_the_keyboard_alone_makes_each_correction(web, page, new_series):
    (result,) = new_series(page)
    page.evaluate("localStorage.clear()")
    open_editor(page, result)
    first, second, *_ = web.client().post(f"/api/results/{result}/preview", json={}).json()["view"]["teeth"]
    for keys in (
        ". Enter",
        "m Enter . Enter",
        "s Enter ArrowDown ArrowDown ArrowDown Enter",
        "n . Enter 1 1 Enter Escape",
    ):
        with page.expect_response("**/preview"):
            for key in keys.split():
                page.keyboard.press(key)
        expect(page.locator("#state")).to_have_text("Not saved")
    flipped, merge, split, number = saved_steps(web, page, result)
    assert flipped == flip(first["inside_px"], "plaque")
    assert (merge["first_px"], merge["second_px"]) == (first["inside_px"], second["inside_px"])
    x, y = second["inside_px"]
    assert split["line_px"] == [[x, y], near((x, y + 48 * WIDTH_PX / photo_box(page)["width"]))]
    assert number["tooth"] == {"numbering": "FDI", "number": 11}


def test_on_a_tablet_only_a_tap_flips_and_only_one_finger_splits(web, log_in, new_series):
    page = log_in(device=TABLET)
    (result,) = new_series(page)
    fitted, (x, y) = photo_box(page), spot(page, TEETH[2])
    for tool in ("Split", "Flip"):
        press(page, "Fit the photo")
        press(page, tool)
        touch(page, [(x - 30, y), (x + 30, y)], [(x - 60, y), (x + 60, y)])
        assert photo_box(page)["width"] == pytest.approx(2 * fitted["width"], rel=0.02)
    touch(page, [(x, y), (x + 50, y)])
    touch(page, [(x, y)], [(x - 60, y)], [(x, y)])  # a pan that ends where it began
    page.touchscreen.tap(*spot(page, TEETH[2]))
    press(page, "Split")
    touch(page, *([spot(page, (310, y_px))] for y_px in (100, 150, 200)))
    expect(tags(page)).to_have_count(5)

    flipped, split = saved_steps(web, page, result)
    assert flipped == flip(TEETH[2], "plaque")
    assert (split["line_px"][0], split["line_px"][-1]) == (near((310, 100)), near((310, 200)))


def test_a_click_that_does_not_reach_the_node_changes_neither_picture_nor_number(page, new_series):
    new_series(page)
    overlay, before = page.locator(".overlay").get_attribute("src"), tags(page).all_inner_texts()
    page.route("**/preview", lambda route: route.abort(), times=1)
    page.mouse.click(*spot(page, PLAQUE))
    expect(page.locator("#notice")).to_contain_text("The node cannot be reached.")
    assert (page.locator(".overlay").get_attribute("src"), tags(page).all_inner_texts()) == (overlay, before)
    page.mouse.click(*spot(page, PLAQUE))
    expect(tags(page).nth(2)).not_to_have_text(before[2], use_inner_text=True)
    press(page, "Undo")
    expect(page.locator(".overlay")).to_have_attribute("src", overlay)
    assert tags(page).all_inner_texts() == before


def test_a_viewer_can_look_but_not_correct(log_in, new_series):
    page = log_in(name="viewer")
    new_series(page)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    fitted = photo_box(page)
    page.mouse.click(*spot(page, PLAQUE))
    press(page, "Zoom in")
    assert photo_box(page)["width"] == pytest.approx(1.5 * fitted["width"], abs=1)
    expect(tags(page)).to_have_count(4)
    press(page, "Overlay")
    expect(page.locator(".overlay")).to_be_hidden()
    expect(page.locator("#tools")).to_be_empty()
    assert requests == []


def test_the_series_saves_the_ticked_photos_and_reports_each_failure(web, page, new_series):
    client = web.client()
    _, signed, ticked, unticked, overtaken = new_series(page, seeds=(1, 2, 4, 3, 5))
    save(client, signed, sign=True).raise_for_status()
    press(page, "Apply to the series")
    expect(page.locator("#notice")).to_contain_text("These corrections say nothing about the threshold")
    press(page, "Whole patch")
    page.mouse.click(*spot(page, PLAQUE))
    press(page, "Apply to the series")
    expect(page.locator(".series [role=status]")).to_contain_text("Only photos like yours")
    for result in (ticked, unticked, overtaken):
        page.get_by_label(f"(result {result})").set_checked(result != unticked)
    expect(page.locator(".left-alone")).to_contain_text("It is signed.")
    saving, failing = (page.locator(".offer", has_text=f"(result {each})") for each in (ticked, overtaken))
    shown = saving.locator("figcaption strong").all_inner_texts()
    fitted = saving.locator(".sheet").first.bounding_box()
    for name in ("Zoom in", "Overlay"):
        saving.get_by_role("button", name=name).click()
    widths = [each.bounding_box()["width"] for each in saving.locator(".sheet").all()]
    assert widths == pytest.approx([2 * fitted["width"]] * 2, abs=1)
    expect(saving.locator(".overlay").last).to_be_hidden()
    save(client, overtaken, sign=True).raise_for_status()
    press(page, "Apply to 2 photos")
    expect(page.locator(".series [role=status]")).to_contain_text("1 of 2 photos saved", timeout=30_000)
    expect(saving.locator(".tag")).to_have_text("Saved")
    expect(failing.locator(".problem")).to_contain_text("Not changed.")

    analysis = read(client, ticked)["analysis"]
    assert [analysis["automatic"]["text"], analysis["values"][0]["text"]] == shown
    assert shown[0] != shown[1]
    for result in (signed, unticked, overtaken):
        assert read(client, result)["analysis"]["corrections"]["edits"] == {}

    press(page, "Take it off again")
    expect(saving.locator(".tag")).to_have_text("Taken off")
    assert read(client, ticked)["analysis"]["values"][0]["text"] == shown[0]


def test_a_photo_is_rid_of_its_series_threshold_and_keeps_its_steps(web, page, new_series):
    (result,) = new_series(page)
    step = {"kind": "number", "at_px": list(TEETH[0]), "tooth": {"numbering": "FDI", "number": 12}}
    save(web.client(), result, {"edits": {"steps": [step], "divergence_threshold": 6}}).raise_for_status()
    open_editor(page, result)
    press(page, "Take off the series’ correction")
    assert saved_steps(web, page, result) == [step]
    analysis = read(web.client(), result)["analysis"]
    assert analysis["values"][0] == analysis["automatic"]


def test_a_click_says_which_tooth_the_source_means_and_another_moves_it(web, page, new_series):
    (result,) = new_series(page, tooth=Tooth("FDI", 11))
    expect(page.locator("#question")).to_contain_text("Tooth FDI 11 has none")
    page.mouse.click(*spot(page, TEETH[1]))
    expect(tags(page).locator("span")).to_have_text(["1st", "FDI 11", "3rd", "4th"])
    expect(page.locator("#question")).to_be_hidden()
    press(page, "Place FDI 11")
    page.mouse.click(*spot(page, TEETH[2]))
    expect(tags(page).locator("span")).to_have_text(["1st", "2nd", "FDI 11", "4th"])
    expect(page.locator("#headline")).to_have_text(tags(page).nth(2).locator("strong").inner_text())
    expect(page.locator("#values")).not_to_contain_text("#3 from the left")
    with page.expect_navigation():
        press(page, "Save unsigned")
    assert read(web.client(), result)["row"]["title"] == "Plaque photo · FDI 11"


def test_one_click_in_the_worklist_settles_the_light(web, page):
    web.clinic.receive(unsure_dataset(6, id="UNSURE"), unsure_dataset(7, id="UNSURE"))
    web.clinic.analyse()
    older, newer = result_ids(web.client(), "unsure")
    page.goto("/")
    page.get_by_role("link", name="Say which light it is").click()
    expect(page.locator(".unsure img").first).to_have_js_property("naturalWidth", WIDTH_PX)
    for name in ("Fluorescence", "White light"):
        with page.expect_navigation():
            page.get_by_role("button", name=name).first.click()
    page.get_by_role("heading", name="Nothing here").wait_for()
    assert [read(web.client(), each)["row"]["status"] for each in (newer, older)] == ["measured", "skipped"]


def test_a_skipped_photo_is_brushed_by_hand_and_signed(web, page):
    web.clinic.receive(white_light_dataset(id="BY-HAND"))
    web.clinic.analyse()
    result = result_ids(web.client())[-1]
    page.goto(f"/results/{result}")
    page.get_by_role("link", name="Grade by hand").click()
    page.locator("#stage[data-ready]").wait_for()
    expect(page.locator("#headline")).to_have_text("0.0 %")
    for name in ("Plaque", "Brush"):
        press(page, name)
    drag(page, spot(page, TEETH[1]), spot(page, (TEETH[1][0], 5)))
    expect(page.locator("#headline")).not_to_have_text("0.0 %")
    shown = page.locator("#headline").inner_text()
    with page.expect_navigation():
        press(page, "Sign")
    scan = read(web.client(), result)
    assert (scan["row"]["review"], scan["row"]["headline"]) == ("signed", shown)
    (step,) = scan["analysis"]["corrections"]["edits"]["steps"]
    assert (step["kind"], step["line_px"][0], step["teeth_only"]) == ("brush", near(TEETH[1]), True)
    open_editor(page, result)
    expect(page.locator("#caveats")).to_contain_text("GRADED BY HAND")
