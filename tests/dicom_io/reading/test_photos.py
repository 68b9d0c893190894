from io import BytesIO

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import convert_color_space

from dicom_io.elements import assign
from dicom_io.errors import InputError
from dicom_io.instances.transcoding import transcode
from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.reading.files import read_dataset
from dicom_io.reading.photos import read_photo
from tests.support import datasets as forms

RGB = forms.colour_bars().rgb
INSIDE_BARS = np.s_[:, 8::16]


def source():
    return wrap(forms.colour_bars(), Subject())


@pytest.mark.parametrize("syntax", forms.LOSSLESS_SYNTAXES, ids=lambda each: each.keyword)
def test_every_lossless_syntax_gives_the_same_photo_before_and_after_transcoding(tmp_path, syntax):
    path = forms.save(forms.in_syntax(source(), syntax), tmp_path / "a.dcm")
    np.testing.assert_array_equal(read_photo(read_dataset(path)).rgb, RGB)
    for plain in (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian):
        transcode(path, tmp_path / "b.dcm", plain)
        transcoded = read_dataset(tmp_path / "b.dcm")
        assert (transcoded.file_meta.TransferSyntaxUID, transcoded.SOPInstanceUID) == (
            plain,
            source().SOPInstanceUID,
        )
        np.testing.assert_array_equal(transcoded.pixel_array, RGB)


def test_big_endian_words_survive_transcoding(tmp_path):
    volume = forms.noise_volume(np.uint16)
    path = forms.save(forms.in_syntax(wrap(volume, Subject()), uid.ExplicitVRBigEndian), tmp_path / "a.dcm")
    transcode(path, tmp_path / "b.dcm", uid.ExplicitVRLittleEndian)
    transcoded = read_dataset(tmp_path / "b.dcm")
    np.testing.assert_array_equal(transcoded.pixel_array, volume.samples)
    assert (transcoded.Rows, transcoded.PixelSpacing[0]) == (48, 0.0125)


def test_planar():
    dataset = assign(source(), PlanarConfiguration=1, PixelData=RGB.transpose(2, 0, 1).tobytes())
    np.testing.assert_array_equal(read_photo(dataset).rgb, RGB)


@pytest.mark.parametrize("bits", [12, 16])
def test_more_than_eight_bits(bits):
    dataset = source()
    dataset.set_pixel_data(RGB.astype(np.uint16) << (bits - 8), "RGB", bits)
    np.testing.assert_array_equal(read_photo(dataset).rgb, RGB)


def test_ybr():
    dataset = source()
    dataset.set_pixel_data(convert_color_space(RGB, "RGB", "YBR_FULL"), "YBR_FULL", 8)
    np.testing.assert_allclose(read_photo(dataset).rgb, RGB, atol=2)


def test_sixteen_bit_ybr():
    dataset = source()
    dataset.set_pixel_data(convert_color_space(RGB, "RGB", "YBR_FULL").astype(np.uint16) << 8, "YBR_FULL", 16)
    np.testing.assert_allclose(read_photo(dataset).rgb.astype(int), RGB, atol=2)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian])
@pytest.mark.parametrize("stated_bits", [8, 16])
@pytest.mark.parametrize("scale", [1, 256, 257])
def test_palette(tmp_path, scale, stated_bits, syntax):
    colours, indices = np.unique(RGB.reshape(-1, 3), axis=0, return_inverse=True)
    dataset = source()
    dataset.set_pixel_data(indices.reshape(RGB.shape[:2]).astype(np.uint8), "PALETTE COLOR", 8)
    entries = (colours.T.astype(int) * scale).astype("<u2" if syntax.is_little_endian else ">u2")
    for name, channel in zip(("Red", "Green", "Blue"), entries, strict=True):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [len(colours), 0, stated_bits])
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", channel.tobytes())
    stored = read_dataset(forms.save(forms.in_syntax(dataset, syntax), tmp_path / "a.dcm"))
    np.testing.assert_array_equal(read_photo(stored).rgb, RGB)


@pytest.mark.parametrize("planar", [0, 1, None])
@pytest.mark.parametrize("tag", ["RGB", "YBR_RCT", "YBR_FULL", "YBR_FULL_422"])
def test_jpeg_2000_with_its_own_colour_transform(tag, planar):
    stream = imagecodecs.jpeg2k_encode(RGB, codecformat="J2K", reversible=True, mct=True)
    dataset = forms.encapsulated(
        source(), uid.JPEG2000Lossless, [stream], PhotometricInterpretation=tag, PlanarConfiguration=planar
    )
    np.testing.assert_array_equal(read_photo(dataset).rgb, RGB)


def test_twelve_bit_jpeg():
    stream = imagecodecs.jpeg8_encode(
        RGB.astype(np.uint16) << 4, level=100, bitspersample=12, subsampling="444"
    )
    depth = {"BitsAllocated": 16, "BitsStored": 12, "HighBit": 11}
    dataset = forms.encapsulated(
        source(), uid.JPEGExtended12Bit, [stream], PhotometricInterpretation="YBR_FULL", **depth
    )
    np.testing.assert_allclose(read_photo(dataset).rgb.astype(int), RGB, atol=3)


def jpeg(*, keep_rgb, marker):
    file = BytesIO()
    Image.fromarray(RGB).save(file, "JPEG", quality=98, keep_rgb=keep_rgb, subsampling=0)
    stream = file.getvalue()
    after_marker = stream[4 + int.from_bytes(stream[4:6]) :]
    adobe = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00" + bytes([not keep_rgb])
    return {"own": stream, "none": stream[:2] + after_marker, "adobe": stream[:2] + adobe + after_marker}[
        marker
    ]


@pytest.mark.parametrize("tag", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize("marker", ["own", "none", "adobe"])
@pytest.mark.parametrize("keep_rgb", [True, False])
def test_jpeg_has_the_right_colours_whatever_its_tag_says(keep_rgb, marker, tag):
    stream = jpeg(keep_rgb=keep_rgb, marker=marker)
    dataset = forms.encapsulated(source(), uid.JPEGBaseline8Bit, [stream], PhotometricInterpretation=tag)
    np.testing.assert_allclose(read_photo(dataset).rgb[INSIDE_BARS], RGB[INSIDE_BARS], atol=3)


def test_rgb_jpeg_whose_stream_says_nothing_goes_by_the_tag():
    stream = jpeg(keep_rgb=True, marker="none")
    stream = stream.replace(b"R\x11\x00G\x11\x00B\x11\x00", b"\x01\x11\x00\x02\x11\x00\x03\x11\x00")
    stream = stream.replace(b"R\x00G\x00B\x00", b"\x01\x00\x02\x00\x03\x00")
    dataset = forms.encapsulated(source(), uid.JPEGBaseline8Bit, [stream])
    np.testing.assert_allclose(read_photo(dataset).rgb[INSIDE_BARS], RGB[INSIDE_BARS], atol=3)


def test_an_unknown_colour_space_is_named():
    with pytest.raises(InputError, match="HSV"):
        read_photo(assign(source(), PhotometricInterpretation="HSV"))


@pytest.mark.eval_data
def test_colour_patterns_decode_to_the_right_colours(eval_data):
    folder = eval_data / "dicom-colour"
    references = {"small_odd": "SC_rgb_small_odd.dcm", "SC_": "SC_rgb.dcm"}
    for path in sorted(folder.glob("SC_*.dcm")):
        reference = next(
            read_dataset(folder / name) for part, name in references.items() if part in path.name
        )
        errors = np.abs(read_photo(read_dataset(path)).rgb.astype(int) - reference.pixel_array)
        assert np.median(errors) <= 3, path.name
        assert errors.mean() < 12, path.name  # subsampled chroma bleeds between the bars
    high_throughput = read_dataset(folder / "HTJ2K_08_RGB.dcm")
    stream = next(generate_frames(high_throughput.PixelData, number_of_frames=1))
    wrapped_difference = read_photo(high_throughput).rgb - imagecodecs.htj2k_decode(stream, planar=False)
    assert np.abs(wrapped_difference.view(np.int8)).max() <= 1  # that decoder wraps 256 round to 0
