"""The whole scan at a glance: the projection with its lines, and the distance along the gumline."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.findings import Panel
from pipelines.periodontal.measure.distances import Distances
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.pictures import style
from pipelines.periodontal.vocabulary import Floats, Landmark

LEFT_PX, RIGHT_PX, TOP_PX, BOTTOM_PX = 56, style.WIDTH_PX - 14, 36, style.HEIGHT_PX - 32


def projection_panel(survey: Survey, landmarks: list[Landmark]) -> Panel:
    """With the crown at the top, and the B-scans from left to right as in the profile."""
    grey = survey.projection[0].T[:: survey.lines.rootward].astype(np.float32)
    enlarged = cv2.resize(grey, (style.WIDTH_PX, style.HEIGHT_PX), interpolation=cv2.INTER_CUBIC)
    rgb = style.grey_to_rgb(np.asarray(enlarged, np.float32), 0.5)
    shares = (survey.region.grid.to_pixels(survey.lines.points_mm)[..., 0] + 0.5) / len(grey)
    rows = (shares if survey.lines.rootward > 0 else 1 - shares) * style.HEIGHT_PX
    for landmark in landmarks:
        points_px = np.column_stack([_spread(len(rows), 0, style.WIDTH_PX), rows[:, landmark]])
        style.draw_curve(rgb, points_px, style.PAPER, 4)
        style.draw_curve(rgb, points_px, style.LANDMARK_COLOURS[landmark])
    names = style.legend(
        (style.LANDMARK_NAMES[landmark], style.LANDMARK_COLOURS[landmark]) for landmark in landmarks
    )
    return Panel(
        style.lettered(rgb, names), "Amplitude projection" + (", crown at the top" if landmarks else "")
    )


def profile_panel(distances: Distances, third_names: list[str]) -> Panel:
    curves = {
        "Gumline to crest": (distances.distance_mm, style.INK),
        "Bone level": (distances.bone_level_mm, style.LANDMARK_COLOURS[Landmark.CREST]),
        "Recession": (distances.recession_mm, style.LANDMARK_COLOURS[Landmark.GUMLINE]),
    }
    curves = {name: curve for name, curve in curves.items() if np.isfinite(curve[0]).any()}
    every_mm = np.concatenate([[0, 4], *(lengths_mm for lengths_mm, _ in curves.values())])
    ticks_mm = np.arange(np.floor(np.nanmin(every_mm)), np.ceil(np.nanmax(every_mm)) + 1)

    def to_row(lengths_mm: Floats) -> Floats:
        return np.interp(lengths_mm, ticks_mm[[0, -1]], [BOTTOM_PX, TOP_PX])

    rgb = np.full((style.HEIGHT_PX, style.WIDTH_PX, 3), style.PAPER, np.uint8)
    labels = style.legend(((name, colour) for name, (_, colour) in curves.items()), LEFT_PX)
    for tick_mm, row in zip(ticks_mm, to_row(ticks_mm).round().astype(int).tolist(), strict=True):
        rgb[row, LEFT_PX:RIGHT_PX] = style.FAINT
        labels.append((f"{tick_mm:.0f} mm", (LEFT_PX - 5, row), style.INK, "rm"))
    rgb[TOP_PX:BOTTOM_PX, np.linspace(LEFT_PX, RIGHT_PX, 4, dtype=int)] = style.FAINT
    for name, column in zip(third_names, _spread(3, LEFT_PX, RIGHT_PX).tolist(), strict=True):
        labels.append((name, (column, BOTTOM_PX + 9), style.INK, "mt"))
    for lengths_mm, colour in curves.values():
        style.draw_curve(
            rgb, np.column_stack([_spread(len(lengths_mm), LEFT_PX, RIGHT_PX), to_row(lengths_mm)]), colour
        )
    return Panel(style.lettered(rgb, labels), "Along the gumline; gaps were not measured")


def frame_panel(frames: NDArray[Any]) -> Panel:
    """The middle frame as it came, for a scan that cannot be drawn to scale."""
    frame = np.nan_to_num(frames[len(frames) // 2].astype(np.float32), posinf=0, neginf=0)
    grey = cv2.resize(frame, (style.WIDTH_PX, style.HEIGHT_PX), interpolation=cv2.INTER_AREA)
    return Panel(style.grey_to_rgb(np.asarray(grey, np.float32), 15), "The middle B-scan, not to scale")


def blank_panel() -> Panel:
    return Panel(np.full((style.HEIGHT_PX // 4, style.WIDTH_PX, 3), style.PAPER, np.uint8), "No picture")


def _spread(count: int, left_px: int, right_px: int) -> Floats:
    return np.asarray(left_px + (np.arange(count) + 0.5) / count * (right_px - left_px))
