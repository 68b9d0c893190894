"""Files as another toolkit writes them."""

import numpy as np
import pytest

from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.reading.files import decode, read_dataset
from tests.interop.peers import dcmtk
from tests.support.datasets import colour_bars, noise_volume, save

pytestmark = pytest.mark.interop


@pytest.mark.parametrize(
    "command",
    [
        "dcmconv +tb",
        "dcmconv +td",
        "dcmconv +ti",
        "dcmcrle",
        "dcmcjpls",
        "dcmcjpeg +e1",
        "dcmcjpeg +el +sv 6",
    ],
)
@pytest.mark.parametrize(
    "image", [colour_bars(), noise_volume(), noise_volume(np.uint16)], ids=["photo", "8 bits", "16 bits"]
)
def test_lossless(tmp_path, command, image):
    source = wrap(image, Subject())
    dcmtk(*command.split(), save(source, tmp_path / "a.dcm"), tmp_path / "b.dcm")
    np.testing.assert_array_equal(decode(read_dataset(tmp_path / "b.dcm")), decode(source))
