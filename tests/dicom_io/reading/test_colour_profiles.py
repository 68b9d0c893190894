import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from dicom_io.elements import assign
from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.reading.colour_profiles import adobe_rgb
from dicom_io.reading.photos import read_photo
from dicom_io.reading.rasters import read_raster
from pipelines.images import Photo
from tests.benchmarks.plaque_alterations import in_adobe_rgb
from tests.support.datasets import simulated_photo

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture(scope="module")
def rgb():
    return simulated_photo().photo.rgb


def red_error(photo, rgb):
    """Where it is reddest, which is where the two spaces differ most."""
    reddest = rgb[..., 0] > 1.6 * rgb[..., 1]
    return abs(np.mean(photo.rgb[reddest, 0].astype(float) - rgb[reddest, 0]))


def saved(rgb, path, mode="RGB", **options):
    Image.fromarray(rgb).convert(mode).save(path, **options)
    return read_raster([path], declared_oct=False)


def test_adobe_rgb_has_its_published_primaries():
    assert in_adobe_rgb(np.array([[(255, 0, 0), (0, 255, 0)]], np.uint8)).ravel() == pytest.approx(
        [219, 0, 0, 144, 255, 60], abs=3
    )


@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "RGB"), ("a.png", "RGB"), ("a.png", "RGBA"), ("a.tif", "RGB")]
)
def test_a_tagged_file_is_read_as_srgb(tmp_path, rgb, name, mode):
    assert red_error(saved(in_adobe_rgb(rgb), tmp_path / name, mode), rgb) > 8
    assert red_error(saved(in_adobe_rgb(rgb), tmp_path / name, mode, icc_profile=adobe_rgb()), rgb) < 1


def test_a_cameras_jpeg_names_adobe_rgb_in_its_exif_alone(tmp_path, rgb):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"}}
    assert red_error(saved(in_adobe_rgb(rgb), tmp_path / "a.jpg", exif=exif), rgb) < 1


@pytest.mark.parametrize("tag", [{"ICCProfile": adobe_rgb()}, {"ColorSpace": "ADOBERGB"}])
def test_a_tagged_instance_is_read_as_srgb(rgb, tag):
    assert red_error(read_photo(assign(wrap(Photo(in_adobe_rgb(rgb)), Subject()), **tag)), rgb) < 1


@pytest.mark.parametrize("profile", [SRGB, SRGB[:90], bytes(128)])
def test_an_srgb_or_damaged_tag_changes_no_pixel(tmp_path, rgb, profile):
    assert np.array_equal(saved(rgb, tmp_path / "a.png", icc_profile=profile).rgb, rgb)
