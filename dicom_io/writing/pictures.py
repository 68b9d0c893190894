"""RGB pictures to Secondary Capture, which every viewer shows."""

from typing import Any

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian
from pydicom.valuerep import DSfloat

from dicom_io.writing.outputs import Edition
from pipelines.findings import KeyImage

_KEY_IMAGE_SERIES_NUMBER = 9002
_SUMMARY_SERIES_NUMBER = 9004


def encode_key_image(edition: Edition, image: KeyImage, index: int) -> Dataset:
    """Its pixels are square because OHIF misplaces a line, and misreads its length, on any others."""
    dataset = _picture(
        edition, image.rgb, edition.identity("key images", _KEY_IMAGE_SERIES_NUMBER, index=index)
    )
    dataset.PixelSpacing = [DSfloat(image.pixel_mm, auto_format=True)] * 2
    dataset.ImageComments = image.caption
    return dataset


def encode_summary(edition: Edition, rgb: NDArray[np.uint8]) -> Dataset:
    """A visit's summaries share a series, and take their sources' instance numbers."""
    index = edition.header.instance_number
    identity = edition.identity("summaries", _SUMMARY_SERIES_NUMBER, index=index, one_series_per_visit=True)
    return _picture(edition, rgb, identity)


def _picture(edition: Edition, rgb: NDArray[np.uint8], identity: dict[str, Any]) -> Dataset:
    picture = hd.sc.SCImage.from_ref_dataset(
        edition.header.dataset(),
        rgb,
        "RGB",
        8,
        "PATIENT",
        patient_orientation=("L", "P"),  # highdicom insists on one; it is emptied below
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **identity,
    )
    picture.PatientOrientation = []
    picture.ImageLaterality = "U"
    picture.BurnedInAnnotation = "NO"  # nothing in the pixels identifies the patient
    return edition.complete(picture)
