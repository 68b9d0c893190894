import highdicom as hd
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.reading.labels import find_labelled_scans
from pipelines.images import Spacing, Volume

MASKS = np.zeros((3, 8, 16), np.uint8)
MASKS[1, 2:4], MASKS[1, 4:6], MASKS[1, 6:] = 2, 3, 1


@pytest.fixture
def source(tmp_path):
    dataset = wrap(Volume(np.zeros((3, 8, 16), np.uint8), Spacing(0.01, 0.03, 0.1)), Subject(id="7"))
    dataset.FrameOfReferenceUID, dataset.PositionReferenceIndicator = uid.generate_uid(), ""
    dataset.SharedFunctionalGroupsSequence = [shared := Dataset()]
    shared.PixelMeasuresSequence = hd.PixelMeasuresSequence((0.01, 0.03), 0.1, 0.1)
    shared.PlaneOrientationSequence = hd.PlaneOrientationSequence("PATIENT", (1, 0, 0, 0, 1, 0))
    dataset.PerFrameFunctionalGroupsSequence = [Dataset() for _ in MASKS]
    for number, groups in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        groups.PlanePositionSequence = hd.PlanePositionSequence("PATIENT", (0, 0, number / 10))
    dataset.save_as(tmp_path / "scan.dcm", enforce_file_format=True)
    return dataset


def save_segmentation(source, path, kind="BINARY", names=("Alveolar bone", "Tooth", "Gum")):
    """Its segments are numbered in another order than ours."""
    segments = [
        hd.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for number, name in enumerate(names, 1)
    ]
    numbers = np.array([0, 2, 3, 1], np.uint8)[MASKS]
    identity = uid.generate_uid(), 1, uid.generate_uid(), 1, "Maker", "Model", "1", "1"
    hd.seg.Segmentation([source], numbers, kind, segments, *identity, omit_empty_frames=False).save_as(path)


def assert_found(folder):
    (scan,) = find_labelled_scans(folder)
    assert (scan.paths, list(scan.masks)) == ([folder / "scan.dcm"], [1])
    assert np.array_equal(scan.masks[1], MASKS[1])


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_segmentation_labels_the_frames_that_it_draws_on(source, tmp_path, kind):
    save_segmentation(source, tmp_path / "labels.dcm", kind)
    assert_found(tmp_path)


@pytest.mark.usefixtures("source")
def test_a_png_labels_the_frame_in_its_name(tmp_path):
    Image.fromarray(MASKS[1]).save(tmp_path / "scan.002.png")
    assert_found(tmp_path)


def test_an_unknown_segment_is_named(source, tmp_path):
    save_segmentation(source, tmp_path / "labels.dcm", names=("Bone", "Tooth", "Segment_3"))
    with pytest.raises(InputError, match="'Segment_3' is unknown"):
        find_labelled_scans(tmp_path)


@pytest.mark.usefixtures("source")
@pytest.mark.parametrize(
    ("name", "mask", "message"),
    [
        ("scan.png", MASKS[1], "names no frame"),
        ("other.1.png", MASKS[1], "names no frame"),
        ("scan.0.png", MASKS[1], "Frame 0 .* is not in"),
        ("scan.1.png", MASKS[1] * 80, "0 background, 1 tooth"),
        ("scan.1.png", MASKS[1, :4], "is not 16×8 pixels"),
    ],
)
def test_a_mask_that_cannot_be_placed_is_an_error(tmp_path, name, mask, message):
    Image.fromarray(mask).save(tmp_path / name)
    with pytest.raises(InputError, match=message):
        find_labelled_scans(tmp_path)


@pytest.mark.usefixtures("source")
def test_a_folder_without_labels_says_how_to_add_them(tmp_path):
    with pytest.raises(InputError, match="holds no labelled OCT scan"):
        find_labelled_scans(tmp_path)
