"""A multi-frame instance, or a series of single frames, to a volume; and labels back to its frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from dicom_io.elements import text, whole_number
from dicom_io.errors import reading
from dicom_io.geometry import Geometry, read_geometry
from dicom_io.header import read_patient, read_site
from dicom_io.identity import read_identity
from dicom_io.kinds import frame_count
from dicom_io.reading.files import check_size, decode
from pipelines.images import Spacing, Volume

DepthAxis = Literal["rows", "columns"]

_LONGEST_STEP = 1.6  # times the usual: a missing frame doubles a step, and rounding changes it less


@dataclass(frozen=True)
class Stack:
    """A volume, and how it maps to the frames that it came from."""

    volume: Volume
    geometry: Geometry
    order: NDArray[np.intp]  # the stored index of each of the volume's B-scans
    depth_axis: DepthAxis

    @property
    def overrides_stated_spacing(self) -> bool:
        """Whether the B-scans were given a pixel spacing that differs from the source's own."""
        used, stated = self.volume.spacing, _spacing(self.geometry, self.depth_axis, None)
        if not used or not stated:
            return False
        return not np.allclose(
            (used.depth_mm, used.a_line_mm), (stated.depth_mm, stated.a_line_mm), rtol=1e-3
        )

    def as_stored(self, labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Labels of the volume, as (frames, rows, columns) of the source."""
        return _depth_first(_reordered(labels, np.argsort(self.order)), self.depth_axis)

    def in_stored_order(self, values: Sequence[float | None]) -> list[float | None]:
        return [values[index] for index in np.argsort(self.order)]


@dataclass(frozen=True)
class Disorder:
    """Why frames do not make one volume."""

    reason: str


_GAP = Disorder("B-scans are missing from this volume: send all of it again.")


def sorted_instances(sources: Sequence[Dataset]) -> list[Dataset]:
    """A series' stored order: it does not depend on the order of arrival or of file names."""
    return sorted(
        sources, key=lambda each: (whole_number(each, "InstanceNumber") or 0, text(each, "SOPInstanceUID"))
    )


def read_stack(
    sources: Sequence[Dataset], *, depth_axis: DepthAxis = "rows", spacing: Spacing | None = None
) -> Stack | Disorder:
    """`sources` are in stored order. A `spacing` from a device profile outranks theirs."""
    with reading("The volume's geometry"):
        if len({(each.Rows, each.Columns, each.BitsStored) for each in sources}) > 1:
            return Disorder("The B-scans of this series differ in size: send each volume as its own series.")
        first, *others = set(map(read_identity, sources))
        places = {(read_patient(each), read_site(each)) for each in sources}
        if len(places) > 1 or any(map(first.conflicts, others)):
            return Disorder(
                "The B-scans name different teeth or patients: send each volume as its own series."
            )
        geometry = read_geometry(sources)
        if not spacing and not geometry.pixel_spacing_mm and (stated := text(sources[0], "PixelSpacing")):
            return Disorder(
                f"The pixel spacing {stated} is invalid, or differs among B-scans: give it in a profile."
            )
        frame_pixels = sources[0].Rows * sources[0].Columns
        check_size(frame_pixels, len(sources) * frame_pixels * sources[0].BitsAllocated // 8)
        if disorder := _disorder(sources, geometry):
            return disorder
        parts = [_signal(source) for source in sources]
    frames = parts[0] if len(parts) == 1 else np.concatenate(parts)
    order = _spatial_order(geometry.offsets_mm, len(frames))
    samples = np.ascontiguousarray(_depth_first(_reordered(frames, order), depth_axis))
    return Stack(Volume(samples, _spacing(geometry, depth_axis, spacing)), geometry, order, depth_axis)


def _signal(source: Dataset) -> NDArray[Any]:
    """Stored values, turned so that more signal is a higher value."""
    frames = decode(source)
    if text(source, "PhotometricInterpretation") == "MONOCHROME1":
        frames = ~frames if source.PixelRepresentation else (2**source.BitsStored - 1) - frames
    slope, intercept = float(source.get("RescaleSlope") or 1), float(source.get("RescaleIntercept") or 0)
    return frames if (slope, intercept) == (1, 0) else frames * np.float32(slope) + np.float32(intercept)


def _disorder(sources: Sequence[Dataset], geometry: Geometry) -> Disorder | None:
    if frame_count(sources[0]) == 1 and len(sources) < (whole_number(sources[0], "ImagesInAcquisition") or 0):
        return _GAP
    if geometry.offsets_mm is not None:
        steps_mm = np.diff(np.sort(geometry.offsets_mm))
        if not steps_mm.size:
            return None
        if steps_mm.min() <= 0:
            return Disorder("Several B-scans have the same position: send each volume by itself.")
        return _GAP if steps_mm.max() > _LONGEST_STEP * (geometry.step_mm or steps_mm.min()) else None
    if len(sources) == 1:
        return None
    numbers = [number for each in sources if (number := whole_number(each, "InstanceNumber")) is not None]
    if len(set(numbers)) < len(sources):
        return Disorder(
            "The B-scans' order is unknown: export them with positions or distinct instance numbers."
        )
    return _GAP if np.diff(numbers).max() > 1 else None


def _spatial_order(offsets_mm: NDArray[np.float64] | None, count: int) -> NDArray[np.intp]:
    """Neighbours next to each other, running the way that the source stores them."""
    if offsets_mm is None:
        return np.arange(count)
    return np.argsort(offsets_mm if offsets_mm[-1] >= offsets_mm[0] else -offsets_mm)


def _spacing(geometry: Geometry, depth_axis: DepthAxis, given: Spacing | None) -> Spacing | None:
    offsets, b_scan_mm = geometry.offsets_mm, geometry.step_mm
    if offsets is not None and len(offsets) > 1:
        b_scan_mm = float(np.ptp(offsets)) / (len(offsets) - 1)
    if given:
        return Spacing(given.depth_mm, given.a_line_mm, given.b_scan_mm or b_scan_mm)
    if geometry.pixel_spacing_mm is None:
        return None
    depth_mm, a_line_mm = geometry.pixel_spacing_mm[:: 1 if depth_axis == "rows" else -1]
    return Spacing(depth_mm, a_line_mm, b_scan_mm)


def _reordered(frames: NDArray[Any], order: NDArray[np.intp]) -> NDArray[Any]:
    return frames if (np.diff(order) == 1).all() else frames[order]  # a copy of a volume is costly


def _depth_first(frames: NDArray[Any], depth_axis: DepthAxis) -> NDArray[Any]:
    return frames if depth_axis == "rows" else frames.swapaxes(1, 2)
