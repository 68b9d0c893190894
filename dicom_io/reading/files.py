"""DICOM files to datasets and pixel arrays."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, filereader, uid
from pydicom.datadict import dictionary_has_tag, dictionary_VR
from pydicom.pixels import convert_color_space, pixel_array
from pydicom.values import converters

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.kinds import frame_count
from dicom_io.reading import jpeg

MAX_FRAME_PIXELS = 100_000_000
MAX_DECODED_BYTES = 2 * 2**30
MAX_NESTING = 32

_META_BYTES = 2**16
_HEAD_BYTES = 2**20  # the study's UID comes early, but may follow a list of every frame's source
_CHUNK_BYTES = 2**20
_STUDY_UID_TAG = 0x0020000D
_TOO_DEEP = f"Its sequences nest deeper than the limit of {MAX_NESTING}: export it again."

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
        _check_inflated_size(path)
        try:
            dataset = dcmread(path, defer_size="1 MB")
        except (RecursionError, OSError) as error:  # pydicom reports some of the first as the second
            if RecursionError in (type(error), type(error.__context__)):
                raise InputError(_TOO_DEEP) from None
            raise
        _check_structure(dataset)
        if "SOPClassUID" not in dataset and "DirectoryRecordSequence" not in dataset:
            raise ValueError("it names no SOP class")
        return dataset


def read_meta(path: Path) -> Dataset:
    """The file meta information, which is sure to name a class, an instance and a syntax."""
    with reading("The file"), path.open("rb") as file:
        meta = _read_meta(file)
        for keyword in ("MediaStorageSOPClassUID", "MediaStorageSOPInstanceUID", "TransferSyntaxUID"):
            if not isinstance(value := meta.get(keyword), uid.UID) or not 0 < len(value) <= 64:
                raise ValueError(f"it has no valid {keyword}")
        return meta


def read_study_uid(path: Path) -> str:
    """From the file's start alone, so that it is safe in the process that receives."""
    syntax = read_meta(path).TransferSyntaxUID
    with reading("The file"), path.open("rb") as file:
        _read_meta(file)
        head = file.read(_HEAD_BYTES)
        if syntax.is_deflated:
            head = zlib.decompressobj(-zlib.MAX_WBITS).decompress(head, _HEAD_BYTES)
        start = filereader.read_dataset(
            BytesIO(head),
            syntax.is_implicit_VR,
            syntax.is_little_endian,
            stop_when=lambda tag, *_: tag > _STUDY_UID_TAG,
        )
        return text(start, "StudyInstanceUID")


def _read_meta(file: BinaryIO) -> Dataset:
    """It leaves the file at the data set. No length in it can make it read much."""
    head = BytesIO(file.read(_META_BYTES))
    filereader.read_preamble(head, force=False)
    meta = filereader.read_dataset(head, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if head.tell() >= _META_BYTES:
        raise ValueError("its file meta information has no end")
    file.seek(head.tell())
    return meta


def _check_inflated_size(path: Path) -> None:
    """pydicom inflates a whole file in memory, and a megabyte can hold a gigabyte."""
    with path.open("rb") as file:
        if _read_meta(file).get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            inflated_bytes = 0
            for chunk in _inflate(file):
                inflated_bytes += len(chunk)
                check_size(0, inflated_bytes)


def _inflate(file: BinaryIO) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    while not inflater.eof and (packed := inflater.unconsumed_tail or file.read(2**14)):
        yield inflater.decompress(packed, _CHUNK_BYTES)


def _check_structure(dataset: Dataset, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise InputError(_TOO_DEEP)
    for tag in list(dataset.keys()):
        stated = dataset.get_item(tag, keep_deferred=True).VR
        if stated and stated not in converters and not tag.is_private:
            raise ValueError(f"{tag} has no known type")
        if stated == "SQ" or (
            stated in (None, "UN") and dictionary_has_tag(tag) and dictionary_VR(tag) == "SQ"
        ):
            items = []
            with suppress(Exception):  # a malformed sequence matters only to what reads it
                items = [item for item in dataset[tag].value if isinstance(item, Dataset)]
            for item in items:
                _check_structure(item, depth + 1)


def decode(source: Dataset) -> NDArray[Any]:
    """(frames, rows, columns), with a last axis of red, green and blue if the source has three samples.

    It may be a read-only view of the source's bytes, since a copy of a volume is costly.
    """
    if (frames := getattr(source, "decoded_frames", None)) is not None:
        return np.asarray(frames)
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
            pixels = pixel_array(source, decoding_plugin=DECODERS.get(syntax, ""), view_only=True, **options)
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
