"""Find the labelled OCT scans in a folder. Labels are DICOM Segmentations, or PNG masks beside a scan."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.misc import is_dicom

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.header import read_patient
from dicom_io.kinds import Kind, frame_count, kind_of
from dicom_io.reading.files import decode, read_dataset
from dicom_io.reading.volumes import sorted_instances
from pipelines.periodontal.vocabulary import Bytes, Tissue

Frame = tuple[str, int]  # an instance's UID and a frame's number, from 1

_LABEL_MAP = "1.2.840.10008.5.1.4.1.1.66.7"
_TISSUE_WORDS = {Tissue.BONE: "bone", Tissue.GINGIVA: "gingiv|gum", Tissue.TOOTH: "tooth|teeth|enamel|dentin"}


@dataclass(frozen=True)
class LabelledFiles:
    """One scan. Its pixels stay on disk."""

    paths: list[Path]  # in stored order
    patient: str
    masks: dict[int, Bytes]  # by stored frame, from 0: a `Tissue` for each pixel


def find_labelled_scans(folder: Path) -> list[LabelledFiles]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    datasets = {path: read_dataset(path) for path in files if is_dicom(path)}
    scans: dict[str, list[Dataset]] = defaultdict(list)
    for dataset in datasets.values():
        if (kind := kind_of(dataset, declared_oct=True)) in (Kind.VOLUME, Kind.B_SCAN):
            scans[text(dataset, "SOPInstanceUID" if kind is Kind.VOLUME else "SeriesInstanceUID")].append(
                dataset
            )

    masks = dict(_png_masks([path for path in files if path.suffix.lower() == ".png"], datasets))
    for path in list(datasets):
        if text(datasets[path], "SOPClassUID") in (uid.SegmentationStorage, _LABEL_MAP):
            with reading(f"The segmentation {path}"):
                masks |= _segmentation_masks(datasets.pop(path))

    found = [
        scan for sources in scans.values() if (scan := _take_masks(sorted_instances(sources), masks)).masks
    ]
    if masks:
        instance, number = next(iter(masks))
        raise InputError(
            f"Frame {number} of instance {instance} is labelled, but is not in {folder}: add its scan."
        )
    if not found:
        raise InputError(
            f"{folder} holds no labelled OCT scan: add DICOM Segmentations, or masks such as scan.12.png for "
            "frame 12 of scan.dcm."
        )
    return found


def _take_masks(sources: list[Dataset], masks: dict[Frame, Bytes]) -> LabelledFiles:
    frames = [
        (text(each, "SOPInstanceUID"), number + 1) for each in sources for number in range(frame_count(each))
    ]
    own = {index: masks.pop(frame) for index, frame in enumerate(frames) if frame in masks}
    paths, size = [Path(str(source.filename)) for source in sources], (sources[0].Rows, sources[0].Columns)
    if any(mask.shape != size for mask in own.values()):
        raise InputError(
            f"A mask of {paths[0]} is not {size[1]}×{size[0]} pixels: label the frames at full size."
        )
    patient = read_patient(sources[0])
    return LabelledFiles(paths, f"{patient.issuer}/{patient.id}", own)


def _png_masks(pngs: list[Path], datasets: dict[Path, Dataset]) -> Iterator[tuple[Frame, Bytes]]:
    """`scan.12.png` labels frame 12 of `scan.dcm`, and `scan.png` its only frame."""
    by_name = {path.with_name(path.name.removesuffix(".dcm")): dataset for path, dataset in datasets.items()}
    for png in pngs:
        name, _, number = png.stem.rpartition(".")
        if (source := by_name.get(png.with_suffix(""))) and frame_count(source) == 1:
            number = "1"
        elif not (number.isdecimal() and (source := by_name.get(png.parent / name))):
            raise InputError(
                f"{png} names no frame of a scan beside it: call it scan.12.png for frame 12 of scan.dcm."
            )
        with reading(f"The mask {png}"), Image.open(png) as picture:
            mask = np.asarray(picture)
        if mask.ndim != 2 or mask.max() > max(Tissue):
            raise InputError(
                f"{png} must be a grey or indexed picture: 0 background, 1 tooth, 2 gingiva, 3 bone."
            )
        yield (text(source, "SOPInstanceUID"), int(number)), mask.astype(np.uint8)


def _segmentation_masks(segmentation: Dataset) -> dict[Frame, Bytes]:
    """A frame in which nothing is drawn counts as not labelled."""
    tissues = np.zeros(2**16, np.uint8)
    for segment in segmentation.SegmentSequence:
        tissues[segment.SegmentNumber] = _tissue_of(segment) if segment.SegmentNumber else Tissue.BACKGROUND
    half = segmentation.get("MaximumFractionalValue", 1) / 2
    shared = (segmentation.get("SharedFunctionalGroupsSequence") or [Dataset()])[0]
    masks: dict[Frame, Bytes] = {}
    for pixels, groups in zip(
        decode(segmentation), segmentation.PerFrameFunctionalGroupsSequence, strict=True
    ):
        identification = groups.get("SegmentIdentificationSequence") or shared.get(
            "SegmentIdentificationSequence"
        )
        mask = (
            (pixels > half) * tissues[identification[0].ReferencedSegmentNumber]
            if identification
            else tissues[pixels]
        )
        if mask.any():
            source = groups.DerivationImageSequence[0].SourceImageSequence[0]
            frame = text(source, "ReferencedSOPInstanceUID"), int(source.get("ReferencedFrameNumber") or 1)
            masks[frame] = np.maximum(masks.get(frame, 0), mask)
    return masks


def _tissue_of(segment: Dataset) -> Tissue:
    for name in (
        text(segment, "SegmentLabel"),
        text(segment.SegmentedPropertyTypeCodeSequence[0], "CodeMeaning"),
    ):
        for tissue, words in _TISSUE_WORDS.items():
            if re.search(words, name, re.IGNORECASE):
                return tissue
    raise InputError(
        f"The segment '{text(segment, 'SegmentLabel')}' is unknown: name it tooth, gingiva or bone."
    )
