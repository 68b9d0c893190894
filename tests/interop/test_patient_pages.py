"""The patient's page and the export page in Chromium, on `gumline demo --stay`."""

import csv
import json
import os
import re
import subprocess
import sys
import tomllib
from itertools import takewhile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, logged_in

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What it printed."""
    call = [Path(sys.executable).with_name("gumline"), "demo", "--stay"]
    environment = os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("demo"))}
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield "".join(takewhile(lambda line: "Still running" not in line, process.stdout))
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def page(demo):
    url, password = (re.search(each, demo)[1] for each in (r"Open (\S+)", r"clinician +Password: (\S+)"))
    with chromium() as browser, logged_in(browser, url, password=password) as opened:
        yield opened


def test_the_demos_repeatability_is_that_of_its_repeat_scans(demo):
    site_file = Path(re.search(r"--config (\S+)", demo)[1])
    found = json.loads((site_file.parent / "repeats" / "repeatability.json").read_text())
    (profile,) = tomllib.loads(site_file.read_text())["profiles"]
    assert found["distance_mm"]["scans"] == 30
    assert profile["repeatability"] == {
        key: found[key]["coefficient_mm"] for key in ("distance_mm", "bone_level_mm")
    }


def test_only_the_site_that_loses_bone_is_said_to_change(demo, page):
    page.goto(re.search(r"\S+/history", demo)[0])
    expect(page.get_by_role("button", name="has a change")).to_have_accessible_name("FDI 36, has a change")
    since_first = page.locator("#tooth-36 [data-verdict=change]").nth(1).inner_text()
    assert float(since_first.split()[0]) == pytest.approx(1.2, abs=0.15)

    page.get_by_role("button", name="FDI 16").click()
    expect(page.locator("#tooth-16 .tag", has_text="Not measured").first).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", level=2)).to_have_text("FDI 11 (Universal 8), buccal")
    photos = page.locator("#tooth-11 .pair").last
    photos.get_by_label("Compare").select_option(index=1)
    picture = photos.get_by_role("link").first
    assert float(picture.locator("strong").inner_text().split()[0]) == pytest.approx(22, abs=3)
    picture.click()
    page.wait_for_url("**/results/*")
    page.go_back()
    expect(page.locator("#tooth-11")).to_be_visible()


def test_the_button_downloads_with_pseudonyms(page):
    page.goto("/export")
    page.get_by_label("Up to and including").fill("2001-01-01")
    page.get_by_role("button", name="Download values").click()
    expect(page.locator(".problem")).to_have_text("There are no results up to 2001-01-01.")
    page.get_by_label("Up to and including").clear()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download coverage").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    photos = [row for row in rows if row["basis"] == "photos"]
    assert [float(row["mean_coverage"]) for row in photos] == pytest.approx([31, 24.5, 17], abs=3)
    assert [row["unsigned"] for row in photos] == ["0", "0", "2"]
    assert {row["subject"][:8] for row in rows} == {"subject-"}
    expect(page.locator(".problem")).to_have_count(0)
