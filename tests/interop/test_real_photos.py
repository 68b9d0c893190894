"""A study of real photos in both lights, from `storescu` through a browser to Orthanc and a FHIR server."""

import cv2
import pytest
from playwright.sync_api import expect

from dicom_io.instances.wrapping import wrap
from node.demo.samples import SUBJECT
from pipelines.images import Photo
from tests.benchmarks.plaque_accuracy import is_held_out, read_rgb, white_light_paths
from tests.interop import peers
from tests.interop.practice import node_between_peers
from tests.support.browser import chromium, logged_in
from tests.support.datasets import save
from tests.support.plaque_page import drag, photo_box, press
from tests.support.reports import observation_values, report_values
from tests.support.review import add_users

pytestmark = [pytest.mark.interop, pytest.mark.eval_data]


def whole_photo(values):
    return sorted(value for measure, region, value, _ in values if (measure, region) == ("bqi", "photo"))


def segmented(instances):
    return {
        each.SourceImageSequence[0].ReferencedSOPInstanceUID for each in instances if each.Modality == "SEG"
    }


def test_only_fluorescence_gets_values_and_a_refused_photo_is_graded_by_hand(tmp_path, eval_data):
    photos = [read_rgb(eval_data / "qlf" / f"{name}.jpg") for name in ("a12", "a24", "a36", "b06")]
    photos.append(cv2.GaussianBlur(read_rgb(eval_data / "qlf" / "a27.jpg"), (0, 0), 24))
    photos += [read_rgb(path) for path in white_light_paths(eval_data) if is_held_out(path.name)][::2]
    sources = [wrap(Photo(rgb), SUBJECT, instance_number=number) for number, rgb in enumerate(photos, 1)]
    paths, uids = (
        [save(each, tmp_path / f"{each.InstanceNumber}.dcm") for each in sources],
        [each.SOPInstanceUID for each in sources],
    )
    with node_between_peers(tmp_path) as (node, pacs, chart):
        with node.running(), chromium() as browser:
            add_users(node.database)
            peers.storescu(node.config.dicom.port, *paths)
            node.wait_until_idle()
            held, automatic = pacs.instances(), whole_photo(observation_values(chart.observations()))
            assert (len(automatic), segmented(held)) == (4, set(uids[:4]))
            assert set(uids) <= {each.SOPInstanceUID for each in held}
            assert [whole_photo(report_values(each)) for each in held if each.Modality == "SR"] == [automatic]

            with logged_in(browser, f"http://127.0.0.1:{node.config.web.port}") as page:
                page.get_by_role("link", name="too blurred").click()
                page.get_by_role("link", name="Grade by hand").click()
                page.locator("#stage[data-ready]").wait_for()
                before, box = page.locator("#headline").inner_text(), photo_box(page)
                press(page, "Plaque")
                press(page, "Brush")
                tag = page.locator(".tooth-tag").nth(1).bounding_box()
                drag(page, (tag["x"], tag["y"]), (box["x"] + box["width"] - 5, tag["y"]))
                expect(page.locator("#headline")).not_to_have_text(before, timeout=60_000)
                bqi = float(page.locator("#headline").inner_text().split()[0])
                with page.expect_navigation():
                    press(page, "Sign")
            node.wait_until_idle()
        held, filed = pacs.instances(), chart.observations()

    assert whole_photo(observation_values(filed)) == sorted([*automatic, bqi])
    signed = [each for each in filed if each["status"] == "final"]
    assert whole_photo(observation_values(signed)) == [bqi]
    assert all("GRADED BY HAND" in each["note"][0]["text"] for each in signed)
    assert segmented(held) == set(uids[:5])
    (verified,) = (each for each in held if each.get("VerificationFlag") == "VERIFIED")
    assert whole_photo(report_values(verified)) == [bqi]
