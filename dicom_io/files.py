"""DICOM files to datasets and pixel arrays."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid
from pydicom.pixels import convert_color_space, pixel_array

from dicom_io import jpeg
from dicom_io.errors import InputError, reading
from dicom_io.kinds import frame_count

MAX_FRAME_PIXELS = 100_000_000
MAX_DECODED_BYTES = 2 * 2**30

# Named, so that the pixels never depend on which other decoders happen to be installed.
DECODERS: dict[uid.UID, str] = {
    uid.RLELossless: "pydicom",
    **dict.fromkeys(uid.JPEGTransferSyntaxes, jpeg.PLUGIN),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys(
        (uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), "pylibjpeg"
    ),
}


def read_dataset(path: Path) -> Dataset:
    """Large values, the pixels among them, stay on disk until they are used."""
    with reading("This DICOM file"):
        dataset = dcmread(path, defer_size="1 MB")
        if "SOPClassUID" not in dataset and "DirectoryRecordSequence" not in dataset:
            raise ValueError("it names no SOP class")
        return dataset


def decode(source: Dataset) -> NDArray[Any]:
    """(frames, rows, columns), with a last axis of red, green and blue if the source has three samples."""
    with reading("The pixel data"):
        if "PixelData" not in source:
            raise ValueError("it is missing")
        frames, frame_pixels = frame_count(source), source.Rows * source.Columns
        check_size(frame_pixels, frames * frame_pixels * source.SamplesPerPixel * source.BitsAllocated // 8)
        syntax = source.file_meta.TransferSyntaxUID
        if syntax not in DECODERS and syntax not in uid.UncompressedTransferSyntaxes:
            raise InputError(f"Gumline cannot decode {syntax.name}: send the image uncompressed.")
        if (
            syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
            and source.SamplesPerPixel == 3
            and source.BitsStored == 8
        ):
            pixels = jpeg.decode_lossy_colour(source, frames)
        else:
            options = _colour_options(source) if source.SamplesPerPixel == 3 else {}
            pixels = pixel_array(source, decoding_plugin=DECODERS.get(syntax, ""), **options)
            if options.get("raw"):
                pixels = _deep_ybr_to_rgb(pixels, source.BitsStored)
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        colour_axis = (3,) if source.SamplesPerPixel == 3 else ()
        return pixels.reshape(frames, source.Rows, source.Columns, *colour_axis)


def _colour_options(source: Dataset) -> dict[str, Any]:
    """Where a compressed stream settles the matter, it outranks the header."""
    syntax, options = source.file_meta.TransferSyntaxUID, dict[str, Any]()
    if syntax.is_compressed and (
        syntax in uid.JPEG2000TransferSyntaxes or "PlanarConfiguration" not in source
    ):
        options["planar_configuration"] = 0
    if syntax in uid.JPEG2000TransferSyntaxes and jpeg.has_colour_transform(source):
        return options | {"photometric_interpretation": "RGB"}  # the decoder undoes it
    if source.PhotometricInterpretation.startswith("YBR_FULL") and source.BitsAllocated > 8:
        return options | {"raw": True}  # pydicom converts 8 bits only
    return options


def _deep_ybr_to_rgb(ybr: NDArray[Any], bits: int) -> NDArray[Any]:
    """To 8 bits' precision, which is all that the analysis reads."""
    rgb = convert_color_space((ybr >> (bits - 8)).astype("u1"), "YBR_FULL", "RGB")
    return np.asarray(rgb.astype(ybr.dtype) << (bits - 8))


def check_size(frame_pixels: int, decoded_bytes: int) -> None:
    if frame_pixels > MAX_FRAME_PIXELS or decoded_bytes > MAX_DECODED_BYTES:
        raise InputError(
            f"The image is over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels a frame and "
            f"{MAX_DECODED_BYTES // 2**30} GiB in all: export it smaller."
        )
