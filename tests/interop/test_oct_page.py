"""The OCT page in Chromium: what a pointer, a finger and the keys do to the pictures and the saved values."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from dicom_io.instances.wrapping import wrap
from node.demo.samples import SUBJECT
from pipelines.periodontal.simulator.anatomy import Site
from pipelines.periodontal.simulator.scanner import Scanner
from pipelines.periodontal.simulator.view import Pose
from tests.pipelines.periodontal.scans import small_scan
from tests.support.browser import TABLET, chromium, logged_in, open_editor
from tests.support.clinic import open_clinic
from tests.support.review import open_web, read, result_ids

pytestmark = pytest.mark.interop

FIELD_MM, B_SCANS = 8.0, 24  # of a small scan


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    with open_clinic(tmp_path_factory.mktemp("clinic")) as clinic, open_web(clinic) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def desktop(browser, web):
    with logged_in(browser, web.url) as page:
        yield page


@pytest.fixture(scope="module")
def tablet(browser, web):
    with logged_in(browser, web.url, device=TABLET) as page:
        yield page


@pytest.fixture(scope="module")
def unsaved(web):
    """For the tests that save nothing."""
    return analysed(web, small_scan().volume)


def analysed(web, volume):
    """Each needs a seed of its own: the same pixels would be the same result."""
    web.clinic.receive(wrap(volume, SUBJECT))
    web.clinic.analyse()
    if len(volume.samples) == 1:  # it waits for the rest of its series
        web.clinic.close_visits()
        web.clinic.analyse()
    return result_ids(web.client())[-1]


def stored(web, result_id):
    return read(web.client(), result_id)["analysis"]


def saved_mm(web, result_id):
    return stored(web, result_id)["values"][0]["value"]


def saved_view(web, result_id):
    corrections = stored(web, result_id)["corrections"]
    return web.client().post(f"/api/results/{result_id}/preview", json=corrections).json()["view"]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def settle(page):
    page.locator(".oct:not([data-busy])").wait_for()


def save(page):
    settle(page)
    with page.expect_navigation(wait_until="commit"):
        button(page, "Save unsigned").click()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def place(page, selector, across=0.5, down=0.5):
    box = page.locator(selector).bounding_box()
    return np.array([box["x"] + across * box["width"], box["y"] + down * box["height"]])


def over_b_scan(page, b_scan, down=0.9):
    return place(page, ".projection", (b_scan + 0.5) / B_SCANS, down)


def rootward_px(page, mm):
    return np.array([0, mm * page.locator(".b-scan").bounding_box()["height"] / FIELD_MM])


def drag(page, start, end, release=True):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    if release:
        page.mouse.up()


def swipe(page, start, end, last="touchEnd"):
    device = page.context.new_cdp_session(page)
    for index, (x, y) in enumerate(np.linspace(start, end, 5).tolist()):
        touch = {"type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        device.send("Input.dispatchTouchEvent", touch)
    device.send("Input.dispatchTouchEvent", {"type": last, "touchPoints": []})
    device.detach()


def expect_b_scan(page, number):
    expect(page.locator(".b-scan")).to_have_attribute("aria-label", f"B-scan {number} of {B_SCANS}")


def expect_no_edit(page):
    settle(page)
    expect(button(page, "Undo")).to_be_disabled()


def number_in(locator):
    return float(locator.inner_text().split()[0])


def distance_shown(page):
    return page.locator(".readout dd").first


@pytest.mark.parametrize(
    ("device", "move", "crown_last", "seed"),
    [("desktop", drag, False, 2), ("desktop", drag, True, 3), ("tablet", swipe, True, 4)],
)
def test_a_drag_in_either_picture_changes_the_saved_distance_by_its_length(
    request, web, device, move, crown_last, seed
):
    page = request.getfixturevalue(device)
    result_id = analysed(web, small_scan(seed, pose=Pose(crown_last=crown_last)).volume)
    assert saved_view(web, result_id)["rootward"] == (-1 if crown_last else 1)
    open_editor(page, result_id)
    before_mm = saved_mm(web, result_id)
    button(page, "Whole line").click()
    for grip, mm, total_mm in [(".projection .grip.gumline", -0.5, 0.5), (".b-scan .grip.crest", 0.8, 1.3)]:
        move(page, place(page, grip), place(page, grip) + rootward_px(page, mm))
        settle(page)
        assert number_in(page.locator("#headline")) - before_mm == pytest.approx(total_mm, abs=0.04)
    save(page)
    assert saved_mm(web, result_id) - before_mm == pytest.approx(1.3, abs=0.04)


@pytest.mark.parametrize("crown_last", [False, True])
def test_the_marks_lie_on_the_anatomy_with_the_crown_at_the_top(web, desktop, crown_last):
    scan = small_scan(5, pose=Pose(crown_last=crown_last), scanner=Scanner(artefacts=0))
    open_editor(desktop, analysed(web, scan.volume))
    desktop.mouse.click(*over_b_scan(desktop, 12))
    expect_b_scan(desktop, 13)
    px_per_mm = rootward_px(desktop, 1)[1]
    corner = place(desktop, ".b-scan", 0, 0)
    x_px, y_px = place(desktop, ".b-scan .grip.gumline") - corner
    from_crown_mm = FIELD_MM - scan.gumline_mm[12] if crown_last else scan.gumline_mm[12]
    assert y_px / px_per_mm == pytest.approx(from_crown_mm, abs=0.12)
    assert place(desktop, ".projection .grip.gumline")[1] == pytest.approx(corner[1] + y_px, abs=1)

    press(desktop, "l")
    expect(desktop.locator(".grip:visible, .plate path.line")).to_have_count(0)
    grey = np.array(Image.open(BytesIO(desktop.locator(".b-scan").screenshot())).convert("L"))
    # Left of the gumline is air. The gum stands out from there only on the root's side.
    tooth_px, gum_px = ((grey[round(y_px + mm * px_per_mm), 5:] > 150).argmax() + 5 for mm in (-0.2, 0.8))
    assert tooth_px == pytest.approx(x_px, abs=0.2 * px_per_mm)
    assert gum_px < x_px - 0.25 * px_per_mm


def test_neighbours_follow_at_once_just_as_the_node_then_places_them(desktop, unsaved):
    open_editor(desktop, unsaved)
    line = desktop.locator(".projection .crest .line")
    heights_px = (
        "line => line.getAttribute('d').split('L').slice(1).map(point => parseFloat(point.split(' ')[1]))"
    )
    before_px, before_mm = line.evaluate(heights_px), number_in(distance_shown(desktop))
    button(desktop, "3 mm").click()
    start, by_px = place(desktop, ".projection .grip.crest"), rootward_px(desktop, 0.6)
    drag(desktop, start, start + by_px, release=False)
    expect(desktop.locator(".hint")).to_have_text("Moving the crest 0.60 mm towards the root")
    expect(distance_shown(desktop)).to_have_text("…")
    during_px = line.evaluate(heights_px)
    assert np.ptp(np.subtract(during_px, before_px)) == pytest.approx(by_px[1], abs=0.5)
    desktop.mouse.up()
    settle(desktop)
    assert line.evaluate(heights_px) == pytest.approx(during_px, abs=0.2)
    assert number_in(distance_shown(desktop)) == pytest.approx(before_mm + 0.6, abs=0.04)
    expect(desktop.locator(".b-scan .grip.crest.by-hand")).to_be_visible()


def test_scrolling_and_clicking_show_that_b_scan_and_edit_nothing(web, desktop, unsaved):
    open_editor(desktop, unsaved)
    desktop.mouse.click(*over_b_scan(desktop, 4))
    expect_b_scan(desktop, 5)
    desktop.mouse.wheel(0, 100)
    expect_b_scan(desktop, 6)
    press(desktop, "ArrowRight", "ArrowDown", "ArrowDown", "ArrowLeft")
    expect_b_scan(desktop, 8)
    desktop.get_by_role("slider").fill("12")
    expect_b_scan(desktop, 12)
    grip = place(desktop, ".projection .grip.crest")
    desktop.mouse.click(*grip)
    drag(desktop, grip, grip + rootward_px(desktop, 0.5), release=False)
    press(desktop, "Escape")
    desktop.mouse.up()
    drag(desktop, grip, (over_b_scan(desktop, 20)[0], grip[1] + 10))
    expect_b_scan(desktop, 21)
    expect(distance_shown(desktop)).to_have_text(f"{saved_view(web, unsaved)['distance_mm'][20]:.2f} mm")
    expect_no_edit(desktop)


def test_a_finger_edits_nothing_by_tapping_or_scrolling(tablet, unsaved):
    open_editor(tablet, unsaved)
    swipe(tablet, over_b_scan(tablet, 20), over_b_scan(tablet, 2))
    expect_b_scan(tablet, 3)
    grip = place(tablet, ".b-scan .grip.crest")
    tablet.touchscreen.tap(*grip)
    swipe(tablet, grip, grip + rootward_px(tablet, 0.8), last="touchCancel")
    on_line = np.array([over_b_scan(tablet, 21)[0], grip[1]])
    swipe(tablet, on_line, on_line - (0, 120))
    tablet.wait_for_function("() => scrollY > 0")
    expect_no_edit(tablet)


def test_a_late_or_failed_picture_leaves_the_marks_and_the_number_with_the_one_shown(desktop, unsaved):
    open_editor(desktop, unsaved)
    press(desktop, "Home")
    expect_b_scan(desktop, 1)
    before = desktop.locator(".b-scan").inner_html(), distance_shown(desktop).inner_text()
    waiting = []
    desktop.route("**/b-scan?index=23", lambda route: waiting.append(route))
    with desktop.expect_request("**/b-scan?index=23"):
        press(desktop, "End")
    expect(desktop.get_by_role("slider")).to_have_value("24")
    assert (desktop.locator(".b-scan").inner_html(), distance_shown(desktop).inner_text()) == before

    failure = {"status": 503, "json": {"detail": "The worker has stopped."}}
    desktop.route("**/b-scan?index=23", lambda route: route.fulfill(**failure))
    waiting[0].fulfill(**failure)
    expect(desktop.get_by_role("alert")).to_have_text("The worker has stopped.")
    expect(desktop.get_by_role("slider")).to_have_value("1")
    expect_b_scan(desktop, 1)
    desktop.unroute_all()


def test_a_refused_drag_says_why_and_goes_back(desktop, unsaved):
    open_editor(desktop, unsaved)
    start, before = place(desktop, ".projection .grip.crest"), distance_shown(desktop).inner_text()
    drag(desktop, start, place(desktop, ".projection .grip.gumline"))
    expect(desktop.get_by_role("alert")).to_contain_text("at least 0.4 mm from the gumline")
    expect_no_edit(desktop)
    assert place(desktop, ".projection .grip.crest") == pytest.approx(start)
    expect(distance_shown(desktop)).to_have_text(before)


def test_nudging_hiding_drawing_and_the_mesial_side_are_saved(web, desktop):
    result_id = analysed(web, small_scan(6, pose=Pose(crown_last=True)).volume)
    before = saved_view(web, result_id)
    open_editor(desktop, result_id)
    press(desktop, "End", "1", *["Shift+ArrowUp"] * 4)
    settle(desktop)

    press(desktop, "2", "n")
    drag(desktop, over_b_scan(desktop, 11), over_b_scan(desktop, 2))
    button(desktop, "Apply").click()
    expect(desktop.locator(".projection")).to_contain_text("Crest not visible")
    expect(desktop.locator(".profile")).to_contain_text("Not measured")
    expect(distance_shown(desktop)).to_have_text("Not measured")
    assert desktop.locator(".profile .distance").get_attribute("d").count("M") == 2

    press(desktop, "d")
    drag(desktop, over_b_scan(desktop, 11, 6.5 / FIELD_MM), over_b_scan(desktop, 8, 6.5 / FIELD_MM))
    press(desktop, "a")
    button(desktop, "Right").click()
    expect(desktop.locator(".profile")).to_contain_text("Distal thirdMiddle thirdMesial third")
    save(desktop)

    edits, after = stored(web, result_id)["corrections"]["edits"], saved_view(web, result_id)
    assert [step["kind"] for step in edits["steps"]] == ["drag", "hide", "draw"]
    assert edits["mesial_side"] == "last"
    assert after["distance_mm"][23] - before["distance_mm"][23] == pytest.approx(0.2, abs=0.02)
    crest_mm = after["lines"]["crest"]["position_mm"]
    assert [b_scan for b_scan, mm in enumerate(crest_mm) if mm is None] == [2, 3, 4, 5, 6, 7]
    assert crest_mm[8:12] == pytest.approx([FIELD_MM - 6.5] * 4, abs=0.04)


def test_a_crest_drawn_where_none_was_seen_gives_a_distance(web, desktop):
    scan = small_scan(7, site=Site(7, bone_shows=False))
    result_id = analysed(web, scan.volume)
    open_editor(desktop, result_id)
    expect(desktop.locator("#headline")).to_have_text("not measured")
    expect(desktop.locator(".hint")).to_have_text("If you can see the crest, choose Draw.")
    button(desktop, "Draw").click()
    for across in (0.01, 0.99):
        desktop.mouse.click(*place(desktop, ".projection", across, 5.5 / FIELD_MM))
    expect_no_edit(desktop)
    button(desktop, "Apply").click()
    save(desktop)
    assert saved_mm(web, result_id) == pytest.approx(5.5 - np.median(scan.gumline_mm), abs=0.15)


def test_a_single_b_scan_stands_alone_and_takes_a_point(web, desktop):
    result_id = analysed(web, small_scan(b_scans=1).volume)
    before_mm = saved_mm(web, result_id)
    open_editor(desktop, result_id)
    expect(desktop.locator(".projection, .profile")).to_have_count(0)
    press(desktop, "d")
    desktop.mouse.click(*place(desktop, ".grip.crest") + rootward_px(desktop, 0.7))
    press(desktop, "a")
    save(desktop)
    assert saved_mm(web, result_id) - before_mm == pytest.approx(0.7, abs=0.04)


def test_a_viewer_scrolls_and_cannot_edit(browser, web, unsaved):
    with logged_in(browser, web.url, "viewer") as page:
        open_editor(page, unsaved)
        expect(page.locator("#tools button")).to_have_count(0)
        previews = []
        page.on("request", lambda request: request.method == "POST" and previews.append(request))
        grip = place(page, ".projection .grip.crest")
        drag(page, grip, grip + rootward_px(page, 0.5))
        press(page, "Home", "Shift+ArrowDown")
        expect_b_scan(page, 2)
        assert previews == []
