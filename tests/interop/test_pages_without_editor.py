"""A result's page in Chromium, where no editor can open."""

import pytest
from playwright.sync_api import expect

from pipelines.editing import CANNOT_CORRECT
from tests.node.test_third_pipeline import run_toy_clinic
from tests.released.test_released import released, stated, web  # noqa: F401 (fixtures)
from tests.support.browser import chromium, logged_in

pytestmark = pytest.mark.interop


@pytest.mark.parametrize("web", ["data"], indirect=True)
def test_a_released_result_shows_its_picture_and_values_and_is_signed(web, stated):  # noqa: F811
    with chromium() as browser, logged_in(browser, web.url) as page:
        for name in ("signed", "corrected"):
            then = stated["scans"][name]
            page.goto(f"/results/{then['row']['id']}")
            expect(page.locator("#remark")).to_contain_text(CANNOT_CORRECT, timeout=60_000)
            expect(page.locator("#headline")).to_have_text(then["row"]["headline"])
            expect(page.locator("#values td.number")).to_have_count(len(then["analysis"]["values"]) - 1)
            assert page.locator("img.stored").evaluate("picture => picture.naturalWidth") > 0
        with page.expect_navigation():
            page.click("#sign")
        page.goto(f"/results/{then['row']['id']}")
        expect(page.locator("#state")).to_have_text("Signed")


def test_a_pipeline_without_an_editor_shows_its_picture_and_value_and_is_signed(tmp_path):
    seen = run_toy_clinic(tmp_path, "browser")
    assert seen["page"] == {"headline": "25.0 %", "width_px": 200, "remark": ""}
    assert seen["statuses"] == ["entered-in-error", "final"]
