"""JPEG and JPEG 2000, where pydicom's own plugins fall short."""

import struct
from io import BytesIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile
from pydicom import Dataset
from pydicom.encaps import generate_frames
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner
from pydicom.uid import JPEGTransferSyntaxes

from dicom_io.kinds import frame_count

PLUGIN = "imagecodecs"  # for 12-bit and lossless JPEG: the plugin that pydicom suggests is under the GPL

_END_OF_IMAGE = b"\xff\xd9"


def decode_lossy_colour(source: Dataset, frames: int) -> NDArray[np.uint8]:
    """(frames, rows, columns, 3), as RGB.

    The Photometric Interpretation is often wrong here. pydicom trusts it over a stream without markers, and
    converts a stream with Adobe's marker twice. Either would turn a photo green, and its plaque with it.
    """
    streams = generate_frames(source.PixelData, number_of_frames=frames)
    return np.stack([_decode_colour(stream, source) for stream in streams])


def _decode_colour(stream: bytes, source: Dataset) -> NDArray[np.uint8]:
    image = JpegImageFile(BytesIO(stream))
    if image.size != (source.Columns, source.Rows):
        raise ValueError("the JPEG's size differs from the header's")
    component_ids = bytes(component[0] for component in image.layer)
    stream_says = "jfif" in image.info or "adobe_transform" in image.info or component_ids == b"RGB"
    # An encoder samples or quantises chroma more coarsely than luminance, and treats R, G and B alike.
    components_alike = len({component[1:] for component in image.layer}) == 1
    if source.PhotometricInterpretation == "RGB" and components_alike and not stream_says:
        image.draft("YCbCr", image.size)  # libjpeg would assume YCbCr: ask it to convert nothing
    return np.asarray(image)


def has_colour_transform(source: Dataset) -> bool:
    """The multiple component transformation flag of a JPEG 2000 stream's COD segment (T.800 A.6.1)."""
    stream = next(generate_frames(source.PixelData, number_of_frames=frame_count(source)))
    at = stream.index(b"\xff\x4f\xff\x51") + 2
    while stream[at : at + 2] != b"\xff\x52":
        at += 2 + struct.unpack_from(">H", stream, at + 2)[0]
    return stream[at + 8] == 1


def decode_frame(stream: bytes, runner: DecodeRunner) -> bytes:
    """The plugin's entry point. It converts no colours: pydicom does that afterwards."""
    if not stream.rstrip(b"\x00\xff").endswith(_END_OF_IMAGE):  # libjpeg would fill the rest with grey
        raise ValueError("the JPEG is cut short")
    space = "RGB" if runner.samples_per_pixel == 3 else "GRAYSCALE"
    frame = imagecodecs.jpeg8_decode(stream, colorspace=space, outcolorspace=space)
    if frame.shape[:2] != (runner.rows, runner.columns):
        raise ValueError("the JPEG's size differs from the header's")
    runner.set_option("planar_configuration", 0)
    return frame.astype(f"<u{runner.bits_allocated // 8}", copy=False).tobytes()


def is_available(syntax: str) -> bool:
    """pydicom asks this of each plugin."""
    return syntax in JPEGTransferSyntaxes


for _syntax in JPEGTransferSyntaxes:
    get_decoder(_syntax).add_plugin(PLUGIN, (__name__, decode_frame.__name__))
