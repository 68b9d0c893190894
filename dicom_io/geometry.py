"""Where a source's frames lie, from wherever its class keeps that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from dicom_io.elements import text
from dicom_io.kinds import frame_count


@dataclass(frozen=True)
class Placement:
    """Frames in a patient's frame of reference."""

    frame_of_reference_uid: str
    orientation: NDArray[np.float64]  # (6,)
    positions_mm: NDArray[np.float64]  # (frames, 3)


@dataclass(frozen=True)
class Geometry:
    """Frames count in stored order, through the instances in turn. What the source does not say is None."""

    pixel_spacing_mm: tuple[float, float] | None  # between rows, between columns
    offsets_mm: NDArray[np.float64] | None  # of each frame along the stack
    step_mm: float | None  # between frames, as stated
    placement: Placement | None


def read_geometry(sources: Sequence[Dataset]) -> Geometry:
    spacing = _common(_per_frame(sources, "PixelMeasuresSequence", "PixelSpacing", 2))
    step = _common(_per_frame(sources, "PixelMeasuresSequence", "SpacingBetweenSlices", 1))
    orientation = _common(_per_frame(sources, "PlaneOrientationSequence", "ImageOrientationPatient", 6))
    positions = _per_frame(sources, "PlanePositionSequence", "ImagePositionPatient", 3)

    offsets, placement = _slice_locations(sources), None
    if (
        orientation is not None
        and _is_orthonormal(orientation)
        and positions is not None
        and not _is_placeholder(positions)
    ):
        offsets = positions @ np.cross(orientation[:3], orientation[3:])
        if frame_of_reference := text(sources[0], "FrameOfReferenceUID"):
            placement = Placement(frame_of_reference, orientation, positions)
    if offsets is not None and _is_placeholder(offsets):
        offsets = None
    return Geometry(
        (float(spacing[0]), float(spacing[1])) if spacing is not None and spacing.min() > 0 else None,
        offsets,
        abs(float(step[0])) if step is not None and step[0] else None,
        placement,
    )


def _is_orthonormal(orientation: NDArray[np.float64]) -> bool:
    axes = orientation.reshape(2, 3)
    return bool(np.allclose(axes @ axes.T, np.eye(2), atol=1e-3))


def _is_placeholder(places: NDArray[np.float64]) -> bool:
    """One place for every frame, as a device writes when it has to write something."""
    return len(places) > 1 and bool((places == places[0]).all())


def _slice_locations(sources: Sequence[Dataset]) -> NDArray[np.float64] | None:
    locations = [
        _numbers(source.get("SliceLocationVector", source.get("SliceLocation")), frame_count(source))
        for source in sources
    ]
    known = [each for each in locations if each is not None]
    return np.concatenate(known) if len(known) == len(sources) else None


def _per_frame(
    sources: Sequence[Dataset], macro: str, keyword: str, length: int
) -> NDArray[np.float64] | None:
    """(frames, length), from each frame's own functional group, the shared one, or the top level."""
    values = []
    for source in sources:
        shared = _in_group((source.get("SharedFunctionalGroupsSequence") or [Dataset()])[0], macro, keyword)
        fallback = shared or source.get(keyword)
        groups = source.get("PerFrameFunctionalGroupsSequence") or [Dataset()] * frame_count(source)
        if len(groups) != frame_count(source):
            raise ValueError(f"{frame_count(source)} frames have {len(groups)} functional groups")
        values += [_numbers(_in_group(group, macro, keyword) or fallback, length) for group in groups]
    return None if any(value is None for value in values) else np.array(values)


def _in_group(group: Dataset, macro: str, keyword: str) -> Any:
    items = group.get(macro)
    return items[0].get(keyword) if items else None


def _numbers(value: Any, length: int) -> NDArray[np.float64] | None:
    try:
        numbers = np.array(value, float).reshape(length)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _common(values: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    """The value that all frames share."""
    if values is None or not np.allclose(values, values[0], rtol=1e-3, atol=1e-6):
        return None
    return np.asarray(values[0])
