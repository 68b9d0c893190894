"""Landmarks and tissue surfaces in true millimetres: rectified, and corrected for refractive index."""

from dataclasses import dataclass

import numpy as np

from pipelines.images import Spacing
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.prepare.region import AIR_ROWS, Region
from pipelines.periodontal.segment.lines import Lines
from pipelines.periodontal.vocabulary import GINGIVA_INDEX, Bytes, Floats, Landmark, Mask, Tissue

COLUMN_STEP = 2  # surfaces are smooth, so every other column will do


@dataclass(frozen=True)
class Anatomy:
    """Points are (x along the B-scan, y across the B-scans, depth), and NaN where unknown."""

    landmarks: Floats  # (B-scans, landmarks, 3)
    outer: Floats  # (B-scans, n, 3): the first surface
    tooth: Floats  # the tooth's surface, exposed or under the gum
    bone: Floats
    rootward: int

    def beyond(self, landmark: Landmark) -> Floats:
        """(B-scans, n): how far towards the root each surface point lies from the landmark."""
        return self.rootward * (self.outer[..., 0] - self.landmarks[:, landmark, :1])


def outer_surface_mm(region: Region, labels: Bytes) -> Floats:
    """(B-scans, columns, [position, depth]) of the first tissue; the snake's where none was found."""
    return region.to_mm(_top_edge(labels != Tissue.BACKGROUND.value, otherwise=AIR_ROWS))


def true_depth_mm(optical_mm: Floats, surface_mm: Floats) -> Floats:
    """Light is slower in gum, so OCT shows what lies under it too deep."""
    return optical_mm - np.maximum(optical_mm - surface_mm, 0) * (1 - 1 / GINGIVA_INDEX)


def optical_depth_mm(true_mm: Floats, surface_mm: Floats) -> Floats:
    return true_mm + np.maximum(true_mm - surface_mm, 0) * (GINGIVA_INDEX - 1)


def surface_at_mm(position_mm: Floats, outer_mm: Floats) -> Floats:
    """The depth of the first surface, at one or several positions in each B-scan."""
    return np.array([np.interp(at, *outer.T) for at, outer in zip(position_mm, outer_mm, strict=True)])


def true_landmarks_mm(lines: Lines, outer_mm: Floats) -> Floats:
    """(B-scans, landmarks, [position, true depth]). The gumline is in the air, so it needs no correction."""
    position_mm, optical_mm = np.moveaxis(lines.points_mm, -1, 0)
    surface_mm = surface_at_mm(position_mm, outer_mm)
    surface_mm[:, Landmark.GUMLINE] = np.inf
    return np.stack([position_mm, true_depth_mm(optical_mm, surface_mm)], axis=-1)


def place_anatomy(
    region: Region, labels: Bytes, lines: Lines, outer_mm: Floats, calibration: Calibration
) -> Anatomy:
    outer = _place(outer_mm[:, ::COLUMN_STEP], calibration, region.grid.spacing)

    def surface_of(tissue: Tissue) -> Floats:
        optical_mm = region.to_mm(_top_edge(labels == tissue.value, otherwise=np.nan))[:, ::COLUMN_STEP, 1]
        return np.dstack([outer[..., :2], true_depth_mm(optical_mm, outer[..., 2])])

    landmarks = place_landmarks(lines, outer_mm, calibration, region.grid.spacing)
    return Anatomy(landmarks, outer, surface_of(Tissue.TOOTH), surface_of(Tissue.BONE), lines.rootward)


def place_landmarks(lines: Lines, outer_mm: Floats, calibration: Calibration, spacing: Spacing) -> Floats:
    return _place(true_landmarks_mm(lines, outer_mm), calibration, spacing)


def _place(points_mm: Floats, calibration: Calibration, spacing: Spacing) -> Floats:
    return np.dstack([calibration.locate(points_mm[..., 0], spacing), points_mm[..., 1]])


def _top_edge(inside: Mask, otherwise: float) -> Floats:
    """(B-scans, columns, [column, band row]) of the top of a tissue."""
    band_rows = inside.shape[1]
    # A maximum down the columns is several times quicker than `argmax`.
    height = (inside * np.arange(band_rows, 0, -1, dtype=np.uint8)[:, None]).max(axis=1)
    rows = np.where(height, band_rows - 0.5 - height, otherwise)
    return np.dstack([np.broadcast_to(np.arange(rows.shape[1]), rows.shape), rows])
