import numpy as np
import pytest
import tifffile

from dicom_io.errors import InputError
from dicom_io.reading.rasters import read_raster
from tests.support.datasets import noise_volume


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_in_which_white_is_zero(tmp_path, dtype):
    samples = noise_volume(dtype).samples
    tifffile.imwrite(tmp_path / "a.tif", ~samples, photometric="miniswhite")
    np.testing.assert_array_equal(read_raster([tmp_path / "a.tif"], declared_oct=True).samples, samples)


def test_real_numbers_keep_their_zero_and_their_ratios(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[0.25, 0.5], [1.0, 1.25]]))
    assert read_raster([tmp_path / "a.npy"], declared_oct=True).samples.tolist() == [
        [[13107, 26214], [52428, 65535]]
    ]


@pytest.mark.parametrize(
    "array", [np.full((2, 2), np.nan), np.zeros(4), np.zeros((2, 2), complex), np.array([[None]])]
)
def test_an_array_that_is_no_volume_is_an_error(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError):
        read_raster([tmp_path / "a.npy"], declared_oct=True)
