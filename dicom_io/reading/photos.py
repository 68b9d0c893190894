"""A colour instance to 8-bit sRGB."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.reading.colour_profiles import adobe_rgb, in_srgb
from dicom_io.reading.files import decode
from pipelines.images import Photo

_DECODED_AS_RGB = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")


def read_photo(source: Dataset) -> Photo:
    pixels = decode(source)[0]
    with reading("The photo's colour"):
        rgb = _rgb(pixels, source)
        profile = source.get("ICCProfile") or (text(source, "ColorSpace") == "ADOBERGB" and adobe_rgb())
        return Photo(in_srgb(Image.fromarray(rgb), profile) if profile else rgb)


def _rgb(pixels: NDArray[Any], source: Dataset) -> NDArray[np.uint8]:
    colour_space, bits = text(source, "PhotometricInterpretation"), int(source.BitsStored)
    if colour_space == "PALETTE COLOR":
        return _through_palette(pixels, source)
    if pixels.ndim != 3 or colour_space not in _DECODED_AS_RGB:
        raise InputError(f"Gumline cannot read the colour space '{colour_space}': send the photo as RGB.")
    return np.ascontiguousarray(pixels >> (bits - 8) if bits > 8 else pixels, np.uint8)


def _through_palette(indices: NDArray[Any], source: Dataset) -> NDArray[np.uint8]:
    """Devices put 8-bit colours in either byte of an entry, whatever the descriptor says."""
    table = apply_color_lut(np.arange(2**source.BitsStored, dtype=indices.dtype), source)[..., :3]
    if table.itemsize == 2 and not source.file_meta.TransferSyntaxUID.is_little_endian:
        table = table.byteswap()  # pydicom reads the entries as little endian
    return np.asarray((table >> 8 if table.max() > 255 else table).astype(np.uint8)[indices])
