"""A colour instance to 8-bit RGB."""

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.files import decode
from pipelines.images import Photo

_DECODED_AS_RGB = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")


def read_photo(source: Dataset) -> Photo:
    pixels = decode(source)[0]
    with reading("The photo's colour"):
        colour_space, bits = text(source, "PhotometricInterpretation"), int(source.BitsStored)
        if colour_space == "PALETTE COLOR":
            pixels, bits = (
                apply_color_lut(pixels, source)[..., :3],
                source.RedPaletteColorLookupTableDescriptor[2],
            )
        elif pixels.ndim != 3 or colour_space not in _DECODED_AS_RGB:
            raise InputError(f"Gumline cannot read the colour space '{colour_space}': send the photo as RGB.")
        return Photo(np.ascontiguousarray(pixels >> (bits - 8) if bits > 8 else pixels, np.uint8))
