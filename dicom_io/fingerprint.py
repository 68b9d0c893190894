"""Digests that tell a resend from a changed image, whatever the transfer syntax."""

import hashlib
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from dicom_io.elements import text
from dicom_io.errors import reading
from dicom_io.files import decode
from dicom_io.geometry import read_geometry
from dicom_io.header import read_patient


@dataclass(frozen=True)
class Fingerprint:
    content: str  # patient, study, series, pixels and geometry
    pixels: str | None  # None for a blank image, which any two patients could share


def fingerprint_image(source: Dataset) -> Fingerprint:
    frames = np.ascontiguousarray(decode(source))
    with reading("The image's geometry"):
        geometry = read_geometry([source])
    pixels = hashlib.sha256(frames.data).hexdigest()
    offsets_mm = None if geometry.offsets_mm is None else geometry.offsets_mm.tolist()
    monochrome_1 = text(source, "PhotometricInterpretation") == "MONOCHROME1"
    content = _digest(
        source, pixels, frames.shape, monochrome_1, geometry.pixel_spacing_mm, geometry.step_mm, offsets_mm
    )
    return Fingerprint(content, pixels if frames.min() < frames.max() else None)


def fingerprint_other(source: Dataset) -> Fingerprint:
    """For an instance that Gumline only passes on, or cannot decode: its values as they are stored."""
    with reading("This DICOM file"):
        values = hashlib.sha256()
        for element in source.iterall():
            if element.VR != "SQ" and element.tag.element != 0 and not element.tag.is_private:
                values.update(
                    element.value if isinstance(element.value, bytes) else repr(element.value).encode()
                )
        return Fingerprint(_digest(source, values.hexdigest()), None)


def _digest(source: Dataset, *content: object) -> str:
    place = (read_patient(source), text(source, "StudyInstanceUID"), text(source, "SeriesInstanceUID"))
    return hashlib.sha256(repr((place, content)).encode()).hexdigest()
