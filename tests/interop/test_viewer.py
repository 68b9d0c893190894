"""What a radiologist sees. Pixels are checked, because a misplaced label still exists in the page."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pydicom import dcmread

from node.config.profiles import DEFAULT_PROFILE
from node.demo.samples import SUBJECT, write_photo, write_volume
from node.results.file_names import LABELS, SUMMARY
from node.results.record import Stored
from node.results.scan import process_scan
from node.results.visit import process_visit
from tests.interop import peers
from tests.interop.viewer import ohif
from tests.support.datasets import photo_dataset, save
from tests.support.processes import wait_for
from tests.support.reports import content_items

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """A volume; one photo, of a size that one-bit frames would garble; and a visit of three photos."""
    root = tmp_path_factory.mktemp("viewed")
    sources = {
        "volume": [write_volume(root / "oct.dcm", 1, replace(SUBJECT, id="A"), b_scans=16).path],
        "single": [save(photo_dataset(1, (641, 361), id="B"), root / "single.dcm")],
        "visit": [
            write_photo(root / f"{seed}.dcm", seed, coverage_percent=15 * seed).path for seed in (1, 2, 3)
        ],
    }
    scans = {
        name: [
            Stored(process_scan([path], DEFAULT_PROFILE, root / path.stem).result, root / path.stem)
            for path in paths
        ]
        for name, paths in sources.items()
    }
    for name, members in scans.items():
        process_visit(members, (), root / f"{name}-report")
    return root, scans


@pytest.fixture(scope="module")
def viewer(studies, tmp_path_factory):
    with peers.orthanc(tmp_path_factory.mktemp("orthanc")) as pacs:
        peers.storescu(pacs.dicom_port, *studies[0].rglob("*.dcm"), called="PACS")
        with ohif(pacs.url) as opened:
            yield opened


@pytest.fixture(autouse=True)
def screenshot(request, viewer, studies):
    """For a person to look at, in pytest's temporary folder."""
    yield
    viewer.page.screenshot(path=studies[0] / f"{request.node.name}.png")


def shown(viewer, shape, spacing=(1, 1)):
    """The viewport's pixels on the grid of the image that it fits, and the rows that no banner covers."""
    pixels = viewer.pixels()
    size = np.multiply(shape[:2], spacing)
    fitted = (size * min(pixels.shape[:2] / size)).round().astype(int)
    top, left = (pixels.shape[:2] - fitted) // 2
    image = cv2.resize(
        pixels[top : top + fitted[0], left : left + fitted[1]], shape[1::-1], interpolation=cv2.INTER_AREA
    )
    return image.astype(int), np.s_[max(0, round((120 - top) * shape[0] / fitted[0])) :]


def overlap(seen, expected):
    return (seen & expected).sum() / (seen | expected).sum()


def is_label_ink(pixels):
    """Green, or yellow for a measurement that is not selected."""
    return (pixels[..., 1] - pixels[..., 2] > 130) & (pixels[..., 1] - pixels[..., 0] > -25)


def assert_label_is_in_view(viewer, words):
    label = viewer.page.locator("svg.svg-layer tspan", has_text=words).first

    def is_drawn():
        box, pane = label.bounding_box(), viewer.pane.bounding_box()
        left, top = round(box["x"] - pane["x"]), round(box["y"] - pane["y"])
        under = viewer.pixels().astype(int)[
            top : top + round(box["height"]), left : left + round(box["width"])
        ]
        return (
            under.shape[:2] == (round(box["height"]), round(box["width"]))
            and is_label_ink(under).mean() > 0.05
        )

    wait_for(is_drawn, 60)


def test_the_oct_overlay_is_in_the_right_place(viewer, studies):
    (scan,) = studies[1]["volume"]
    source, segmentation = dcmread(studies[0] / "oct.dcm"), dcmread(scan.folder / "segmentation.dcm")
    gingiva = {
        group.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber: mask > 0
        for mask, group in zip(
            segmentation.pixel_array, segmentation.PerFrameFunctionalGroupsSequence, strict=True
        )
        if group.SegmentIdentificationSequence[0].ReferencedSegmentNumber == 2
    }
    viewer.open_series(scan.record.header.study_uid, "periodontal segmentation")

    def is_overlaid():
        frame = re.search(r"\((\d+)/16\)", viewer.pane.inner_text())
        image, rows = shown(viewer, (source.Rows, source.Columns), source.PixelSpacing)
        is_pink = (image[..., 0] - image[..., 1] > 35) & (image[..., 2] > image[..., 1])
        return frame and overlap(is_pink[rows], gingiva[int(frame[1])][rows]) > 0.85

    wait_for(is_overlaid, 60)


def test_the_distance_line_is_drawn_with_our_value(viewer, studies):
    (scan,) = studies[1]["volume"]
    line = next(
        each for each in content_items(dcmread(scan.folder / "report.dcm")) if each.ValueType == "SCOORD"
    )
    key_image = dcmread(scan.folder / "key-image-1.dcm")
    viewer.open_series(scan.record.header.study_uid, "periodontal report")
    assert_label_is_in_view(viewer, f"Median of the scan: {scan.record.details['median_distance_mm']:.2f} mm")

    image, _ = shown(viewer, (key_image.Rows, key_image.Columns))
    is_greenish = (image[..., 1] - image[..., [0, 2]].max(axis=-1) > 25).astype(np.uint8)
    near_green = cv2.dilate(is_greenish, np.ones((7, 13), np.uint8))  # the line is dashed
    columns, rows = np.linspace(line.GraphicData[:2], line.GraphicData[2:], 40).astype(int).T
    assert near_green[rows, columns].mean() > 0.9
    assert not near_green[rows - 25, columns].any()


@pytest.mark.parametrize("study", ["single", "visit"])
def test_the_plaque_overlay_is_in_the_right_place(viewer, studies, study):
    scans = studies[1][study]
    viewer.open_series(scans[0].record.header.study_uid, "plaque segmentation")

    def is_overlaid():
        number = re.search(r"\((\d)/\d\)", viewer.pane.inner_text())
        labels = cv2.imread(scans[int(number[1]) - 1 if number else 0].folder / LABELS, cv2.IMREAD_UNCHANGED)
        image, rows = shown(viewer, labels.shape)
        return overlap((image[..., 2] - image[..., 1] > 30)[rows], (labels == 2)[rows]) > 0.8

    wait_for(is_overlaid, 60)


@pytest.mark.parametrize("study", ["single", "visit"])
def test_each_photos_bqi_is_shown(viewer, studies, study):
    scans = studies[1][study]
    viewer.open_series(scans[0].record.header.study_uid, "plaque report")
    for index, scan in enumerate(scans):
        if index:
            viewer.next_measurement()
        assert_label_is_in_view(viewer, f"All visible teeth: {scan.record.details['bqi']:.2f} %")


@pytest.mark.parametrize("study", ["volume", "single", "visit"])
def test_the_summary_is_shown(viewer, studies, study):
    scan = studies[1][study][0]
    summary = cv2.imread(scan.folder / SUMMARY, cv2.IMREAD_COLOR_RGB)
    viewer.open_series(scan.record.header.study_uid, "summaries")

    def is_shown():
        image, rows = shown(viewer, summary.shape)
        return np.corrcoef(image[rows].ravel(), summary[rows].ravel())[0, 1] > 0.9

    wait_for(is_shown, 60)
