"""A B-scan drawn true to scale, so that a line on it is as long as the value that it marks."""

from dataclasses import replace

import cv2
import numpy as np

from pipelines.drawing import overlay
from pipelines.findings import KeyImage, Mark, Panel
from pipelines.periodontal.measure.anatomy import optical_depth_mm, true_landmarks_mm
from pipelines.periodontal.measure.distances import THICKNESS_AT_MM
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.measure.values import ENDS, Length
from pipelines.periodontal.measures import THICKNESS
from pipelines.periodontal.pictures import style
from pipelines.periodontal.vocabulary import Bytes, Floats, Landmark

AIR_MM, TISSUE_MM = 0.9, 2.4  # shown above the highest surface and below the lowest
TALLEST_PX = 520


class BScanPicture:
    """Depth under the surface is divided by the gum's refractive index."""

    def __init__(self, survey: Survey, b_scan: int) -> None:
        self._survey, self._b_scan, grid = survey, b_scan, survey.region.grid
        self._pixel_mm = grid.columns * grid.column_mm / style.WIDTH_PX
        x_mm = np.arange(style.WIDTH_PX) * self._pixel_mm
        self._surface_mm = np.interp(x_mm, *survey.outer_mm[b_scan].T)
        self._top_mm = self._surface_mm.min() - AIR_MM
        rows = min(TALLEST_PX, int((np.ptp(self._surface_mm) + AIR_MM + TISSUE_MM) / self._pixel_mm))
        depth_mm = self._top_mm + np.arange(rows)[:, None] * self._pixel_mm
        optical_mm = optical_depth_mm(depth_mm, self._surface_mm)
        frame = survey.region.frames[b_scan]
        first_column, first_row = grid.to_pixels(np.zeros(2))
        self._columns = np.tile((first_column + x_mm / grid.column_mm).astype(np.float32), (rows, 1))
        self._rows = (first_row + optical_mm / grid.row_mm).astype(np.float32)
        darkest = float(np.percentile(frame, 15))
        grey = cv2.remap(frame, self._columns, self._rows, cv2.INTER_CUBIC, borderValue=(darkest,))
        self._rgb = style.grey_to_rgb(np.asarray(grey, np.float32), 15)
        own_lines = replace(survey.lines, points_mm=survey.lines.points_mm[[b_scan]])
        self._landmarks_px = self._to_px(true_landmarks_mm(own_lines, survey.outer_mm[[b_scan]])[0])

    @property
    def _name(self) -> str:
        return f"B-scan {self._b_scan + 1} of {len(self._survey.outer_mm)}"

    def key_image(self) -> KeyImage:
        return KeyImage(self._rgb, f"{self._name}, corrected for refractive index", self._pixel_mm)

    def mark(self, value: Length, key_image: int) -> Mark:
        """A mark counts from the picture's corner, half a pixel from the first pixel's centre."""
        size = np.array(self._rgb.shape[1::-1])
        start, end = ((point + 0.5).clip(0, size).round(2).tolist() for point in self._line_px(value))
        return Mark(((start[0], start[1]), (end[0], end[1])), key_image)

    def plain_panel(self) -> Panel:
        return Panel(self._rgb, self._name)

    def panel(self, labels: Bytes, value: Length | None) -> Panel:
        """With tissue from the band's `labels`, the landmarks that were seen, and a value's line."""
        rgb = overlay(self._rgb, self._labels(labels), style.SEGMENTS, 0.12)
        seen = [landmark for landmark in Landmark if np.isfinite(self._landmarks_px[landmark]).all()]
        texts = style.legend(
            (style.LANDMARK_NAMES[landmark], style.LANDMARK_COLOURS[landmark]) for landmark in seen
        )
        caption = self._name
        if value:
            line_px = self._line_px(value)
            style.draw_curve(rgb, line_px, style.INK)
            style.draw_curve(rgb, np.array([line_px[1], self._landmarks_px[Landmark.CREST]]), style.INK, 1)
            x, y = line_px.mean(axis=0).tolist()
            texts.append((f"{value.mm:.2f} mm", (x, y + 8), style.INK, "mt"))
            caption = f"{value.region.name}: {self._name}"
        for landmark in seen:
            style.draw_curve(rgb, self._landmarks_px[[landmark]], style.PAPER, 12)
            style.draw_curve(rgb, self._landmarks_px[[landmark]], style.LANDMARK_COLOURS[landmark], 8)
        return Panel(style.lettered(rgb, texts), caption)

    def _labels(self, labels: Bytes) -> Bytes:
        region = self._survey.region
        top = np.interp(self._columns[0], np.arange(region.grid.columns), region.top_rows[self._b_scan])
        band_rows = self._rows - top.astype(np.float32)
        return np.asarray(cv2.remap(labels, self._columns, band_rows, cv2.INTER_NEAREST), np.uint8)

    def _line_px(self, value: Length) -> Floats:
        """From the value's first landmark along the tooth; for a thickness, from the surface inwards."""
        tilt, rootward = np.radians(self._survey.pose.tilt_deg), self._survey.lines.rootward
        start, direction = (
            self._landmarks_px[ENDS[value.measure][0]],
            rootward * np.array([np.cos(tilt), np.sin(tilt)]),
        )
        if value.measure == THICKNESS:
            column = int(
                np.clip(start[0] + rootward * THICKNESS_AT_MM / self._pixel_mm, 0, style.WIDTH_PX - 1)
            )
            start = self._to_px(np.array([column * self._pixel_mm, self._surface_mm[column]]))
            direction = np.array([-np.sin(tilt), np.cos(tilt)])
        return np.array([start, start + direction * value.mm / self._pixel_mm])

    def _to_px(self, points_mm: Floats) -> Floats:
        return np.asarray((points_mm - (0, self._top_mm)) / self._pixel_mm)
