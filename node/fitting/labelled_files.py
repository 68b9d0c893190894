"""Writes a corrected image and its masks, as the fitting commands read them."""

import re
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.valuerep import DSfloat

from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.uids import derive_uid
from node.base.csv_files import read_table, write_table
from pipelines.editing import LabelledImage
from pipelines.images import Photo, Volume

EXPORTED = "Gumline export"  # as the manufacturer


def write_labelled(labelled: LabelledImage, folder: Path, name: str, pseudonym: str = "") -> None:
    """In place of any earlier export by that name. `gumline train` holds patients out by `pseudonym`."""
    if not re.fullmatch(r"[\w-]{1,128}", name):
        raise ValueError(f"'{name}' cannot name a file: use letters, digits, hyphens and underscores.")
    if isinstance(image := labelled.image, Photo):
        _write_photo(image, labelled, folder, f"{name.lower()}.png")  # `find_photos` ignores case
        return
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob(f"{name}.*.png"):
        earlier.unlink()
    _bare_instance(image, name, pseudonym).save_as(folder / f"{name}.dcm", enforce_file_format=True)
    for b_scan, mask in labelled.masks.items():
        Image.fromarray(mask).save(folder / f"{name}.{b_scan + 1}.png")


def _write_photo(photo: Photo, labelled: LabelledImage, folder: Path, file: str) -> None:
    for kind, pixels in (("masks", labelled.masks[0]), ("photos", photo.rgb)):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / kind / file, compress_level=1)
    scores = folder / "scores.csv"
    others = [row for row in read_table(scores)[1:] if row[0] != file] if scores.exists() else []
    write_table(scores, ["file", "reviewer"], [*others, [file, labelled.score]])


def _bare_instance(volume: Volume, name: str, pseudonym: str) -> Dataset:
    samples, intercept, slope = volume.samples, 0.0, 1.0
    if samples.dtype not in (np.uint8, np.uint16):
        samples = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
        intercept, slope = float(samples.min()), float(np.ptp(samples)) / (2**16 - 1)
        samples = np.rint((samples - intercept) / slope).astype(np.uint16)
    dataset = wrap(Volume(samples, volume.spacing), Subject(id=pseudonym), manufacturer=EXPORTED)
    dataset.RescaleIntercept = DSfloat(intercept, auto_format=True)
    dataset.RescaleSlope = DSfloat(slope, auto_format=True)
    # Two corrections of one scan must not be read as one instance.
    dataset.SOPInstanceUID = derive_uid("exported", dataset.SOPInstanceUID, name)
    dataset.SeriesInstanceUID = derive_uid("exported series", dataset.SOPInstanceUID)
    return dataset
