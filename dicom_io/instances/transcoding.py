"""An instance in a plain transfer syntax, for a peer that takes no other."""

from pathlib import Path

import numpy as np
from pydicom import dcmread, dcmwrite
from pydicom.uid import UID

from dicom_io.errors import reading
from dicom_io.reading.files import decode, read_dataset

_WORD_BYTES = {"OW": 2, "OF": 4, "OL": 4, "OD": 8, "OV": 8}


def transcode(source: Path, target: Path, syntax: UID) -> None:
    """The pixel values and the UIDs stay as they are."""
    read_dataset(source)  # for its limits
    with reading("The destination refuses this instance's transfer syntax, and the instance"):
        dataset = dcmread(source)
        original = dataset.file_meta.TransferSyntaxUID
        frames = (
            decode(dataset)
            if "PixelData" in dataset and (original.is_compressed or not original.is_little_endian)
            else None
        )
        for element in dataset.iterall():  # parses each value while its byte order is still known
            if not original.is_little_endian and element.VR in _WORD_BYTES and element.value:
                element.value = (
                    np.frombuffer(element.value, f"u{_WORD_BYTES[element.VR]}").byteswap().tobytes()
                )
        if frames is not None:
            del dataset.PixelData
            dataset.add_new("PixelData", "OW" if frames.itemsize > 1 else "OB", frames.tobytes())
            dataset.BitsAllocated = 8 * frames.itemsize
            for keyword in ("ExtendedOffsetTable", "ExtendedOffsetTableLengths"):
                dataset.pop(keyword, None)
            if dataset.SamplesPerPixel == 3:
                dataset.PhotometricInterpretation, dataset.PlanarConfiguration = "RGB", 0
        dataset.file_meta.TransferSyntaxUID = syntax
        dcmwrite(target, dataset, implicit_vr=syntax.is_implicit_VR, little_endian=True, force_encoding=True)
