import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from dicom_io.elements import assign
from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.reading.files import read_dataset
from dicom_io.reading.fingerprint import fingerprint
from dicom_io.reading.volumes import Disorder, read_stack, sorted_instances
from pipelines.images import Spacing
from pipelines.teeth import Tooth
from tests.support import datasets as forms
from tests.support.datasets import SPACING, noise_volume, save


def source(**options):
    return wrap(noise_volume(**options), Subject())


def assert_is_the_volume(stack, **options):
    np.testing.assert_array_equal(stack.volume.samples, noise_volume(**options).samples)
    assert vars(stack.volume.spacing) == pytest.approx(vars(SPACING))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("syntax", forms.LOSSLESS_SYNTAXES, ids=lambda each: each.keyword)
def test_every_lossless_syntax_gives_the_same_volume_and_fingerprint(tmp_path, syntax, dtype):
    stored = read_dataset(save(forms.in_syntax(source(dtype=dtype), syntax), tmp_path / "a.dcm"))
    assert stored.file_meta.TransferSyntaxUID == syntax
    assert_is_the_volume(read_stack([stored]), dtype=dtype)
    assert fingerprint(stored) == fingerprint(source(dtype=dtype))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_pixels_left_on_disk_are_read_when_needed(tmp_path, syntax):
    large = {"shape": (5, 512, 512)}
    stored = read_dataset(save(forms.in_syntax(source(**large), syntax), tmp_path / "a.dcm"))
    assert_is_the_volume(read_stack([stored]), **large)


@pytest.mark.parametrize(
    ("syntax", "dtype", "bits"), [(uid.JPEGBaseline8Bit, np.uint8, 8), (uid.JPEGExtended12Bit, np.uint16, 12)]
)
def test_lossy_jpeg_is_close(syntax, dtype, bits):
    dataset = source(dtype=dtype, bits=bits)
    dataset.BitsStored, dataset.HighBit = bits, bits - 1
    samples = read_stack([forms.in_syntax(dataset, syntax)]).volume.samples
    np.testing.assert_allclose(samples.astype(int), noise_volume(dtype, bits=bits).samples, atol=2)


def test_a_jpeg_that_is_cut_short_is_an_error():
    stream = imagecodecs.jpeg8_encode(noise_volume().samples[0])
    dataset = forms.encapsulated(
        source(shape=(1, 48, 40)), uid.JPEGBaseline8Bit, [stream[: len(stream) // 2]]
    )
    with pytest.raises(InputError, match="cut short"):
        read_stack([dataset])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_monochrome_1_is_inverted(dtype):
    assert_is_the_volume(read_stack([forms.as_monochrome_1(source(dtype=dtype))]), dtype=dtype)


@pytest.mark.parametrize("frame_of_reference", [True, False])
def test_functional_groups_give_the_spacing(frame_of_reference):
    stack = read_stack([forms.as_ophthalmic(source(), frame_of_reference=frame_of_reference)])
    assert_is_the_volume(stack)
    assert (stack.geometry.placement is not None) == frame_of_reference


@given(st.permutations(range(5)))
def test_frames_in_any_stored_order_map_back_to_where_they_were(order):
    dataset = forms.as_ophthalmic(source(), order=order)
    stack = read_stack([dataset])
    direction = 1 if order[-1] > order[0] else -1
    np.testing.assert_array_equal(stack.volume.samples[::direction], noise_volume().samples)
    np.testing.assert_array_equal(stack.as_stored(stack.volume.samples), dataset.pixel_array)
    assert stack.in_stored_order(list(range(5))[::direction]) == list(order)


@given(st.permutations(range(5)))
def test_a_series_may_arrive_in_any_order(order):
    series = forms.as_series(source())
    assert_is_the_volume(read_stack(sorted_instances([series[index] for index in order])))


def test_a_series_without_positions_goes_by_instance_number_and_has_no_b_scan_spacing():
    stack = read_stack(sorted_instances(forms.as_series(source(), located=False)[::-1]))
    np.testing.assert_array_equal(stack.volume.samples, noise_volume().samples)
    assert stack.volume.spacing.b_scan_mm is None


@pytest.mark.parametrize("located", [True, False])
@pytest.mark.parametrize("kept", [(0, 1, 3, 4), (0, 1, 3), (0, 2, 4)])
def test_a_series_with_a_gap_is_refused(located, kept):
    stated = SPACING.b_scan_mm if kept == (0, 2, 4) else None  # otherwise even steps make a coarser volume
    series = forms.as_series(assign(source(), SpacingBetweenSlices=stated), located=located)
    assert "missing" in read_stack([series[index] for index in kept]).reason


def test_a_series_shorter_than_it_says_is_refused():
    series = [assign(each, ImagesInAcquisition=5) for each in forms.as_series(source())]
    assert "missing" in read_stack(series[:4]).reason
    assert "missing" in read_stack(series[:1]).reason


def test_frames_that_cannot_be_ordered_are_refused():
    unnumbered = [assign(each, InstanceNumber=1) for each in forms.as_series(source(), located=False)]
    assert "order is unknown" in read_stack(unnumbered).reason
    assert isinstance(read_stack([assign(source(), SliceLocationVector=[0, 1, 1, 2, 3])]), Disorder)


def test_frames_at_one_position_are_not_ordered_by_guess():
    assert "same position" in read_stack([forms.as_ophthalmic(source(), order=[0, 1, 1, 2, 3])]).reason


def test_one_position_for_every_frame_says_nothing():
    stack = read_stack([assign(source(), SliceLocationVector=[0] * 5)])
    np.testing.assert_array_equal(stack.volume.samples, noise_volume().samples)
    assert stack.volume.spacing.b_scan_mm is None


def test_depth_along_the_columns_is_transposed_with_its_spacing():
    stack = read_stack([source()], depth_axis="columns")
    assert stack.volume.samples.shape == (5, 40, 48)
    assert stack.volume.spacing == Spacing(SPACING.a_line_mm, SPACING.depth_mm, SPACING.b_scan_mm)
    np.testing.assert_array_equal(stack.as_stored(stack.volume.samples), noise_volume().samples)


def test_absent_spacing_is_not_assumed():
    assert read_stack([assign(source(), PixelSpacing=None)]).volume.spacing is None


@pytest.mark.parametrize("stated", [b"0.0\\0.0", b"0.01", b"-0.01\\0.03", b"0,0125\\0,032"])
def test_invalid_spacing_is_quoted(stated):
    dataset = forms.with_raw(source(), "PixelSpacing", stated)
    assert stated.decode().split("\\")[0] in read_stack([dataset]).reason
    assert read_stack([dataset], spacing=SPACING).volume.spacing == SPACING


def test_a_series_of_two_teeth_is_refused():
    first, second = (
        forms.as_series(wrap(noise_volume(), Subject(tooth=Tooth("FDI", each)))) for each in (11, 36)
    )
    assert "different teeth" in read_stack(first[:2] + second[2:]).reason


def test_a_profile_outranks_the_header():
    stack = read_stack([source()], spacing=Spacing(0.01, 0.02, None))
    assert stack.volume.spacing == Spacing(0.01, 0.02, SPACING.b_scan_mm)


def test_an_image_over_the_limit_is_refused_before_it_is_decoded():
    with pytest.raises(InputError, match="over the limit"):
        read_stack([assign(source(), Rows=20000, Columns=20000)])
