"""Digests that tell a resend from a changed image, whatever the transfer syntax or the site's settings."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset
from xxhash import xxh3_128

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.geometry import read_geometry
from dicom_io.header import read_site, read_who_and_what
from dicom_io.kinds import OCT_CLASSES, PHOTO_CLASSES
from dicom_io.reading.decoded import save_decoded
from dicom_io.reading.files import decode


@dataclass(frozen=True)
class Fingerprint:
    content: str  # patient, tooth, study, series, pixels and geometry
    pixels: str | None = None  # None for a blank image too, which any two patients could share
    damaged: bool = False
    image: str | None = None  # pixels, geometry and tooth: all that its values rest on, whoever's it is


def fingerprint(source: Dataset, decoded_path: Path | None = None) -> Fingerprint:
    """Compressed pixels are saved at `decoded_path`, for their analysis."""
    could_be_ours = text(source, "SOPClassUID") in OCT_CLASSES + PHOTO_CLASSES
    if could_be_ours:
        with suppress(InputError):  # the analysis reports it, for the whole of a series
            return _of_image(source, decoded_path)
    return Fingerprint(_digest(source, _stored_values(source)), damaged=could_be_ours)


def _of_image(source: Dataset, decoded_path: Path | None) -> Fingerprint:
    frames = np.ascontiguousarray(decode(source))
    if decoded_path and source.file_meta.TransferSyntaxUID.is_compressed:
        save_decoded(frames, decoded_path)
    with reading("The image's geometry"):
        geometry = read_geometry([source])
    pixels = xxh3_128(frames.data).hexdigest()  # a tenth of SHA-256's time, and senders are not adversaries
    offsets_mm = None if geometry.offsets_mm is None else geometry.offsets_mm.tolist()
    monochrome_1 = text(source, "PhotometricInterpretation") == "MONOCHROME1"
    image = (pixels, frames.shape, monochrome_1, geometry.pixel_spacing_mm, geometry.step_mm, offsets_mm)
    is_frame = len(frames) == 1 and frames.ndim == 3  # of a series, in which its number may give its place
    place = (read_site(source), text(source, "InstanceNumber") if is_frame else "")
    return Fingerprint(
        _digest(source, *image),
        pixels if any((frame != frames.flat[0]).any() for frame in frames) else None,
        image=hashlib.sha256(repr((image, place)).encode()).hexdigest(),
    )


def _stored_values(source: Dataset) -> str:
    values = hashlib.sha256()
    for element in source.iterall():
        if element.VR != "SQ" and element.tag.element != 0 and not element.tag.is_private:
            values.update(element.value if isinstance(element.value, bytes) else repr(element.value).encode())
    return values.hexdigest()


def _digest(source: Dataset, *content: object) -> str:
    place = (read_who_and_what(source), text(source, "StudyInstanceUID"), text(source, "SeriesInstanceUID"))
    return hashlib.sha256(repr((place, content)).encode()).hexdigest()
