"""The pictures for the summary."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from pipelines.drawing import font, overlay
from pipelines.findings import Panel, Segment
from pipelines.plaque.arrays import Bytes, Label, resize, resize_labels, size_of
from pipelines.plaque.measure.coverage import Coverage, ToothCoverage

SEGMENTS = (
    Segment("clean-tooth", "Clean tooth", int(Label.CLEAN_TOOTH), (255, 255, 255)),
    Segment("plaque", "Plaque", int(Label.PLAQUE), (40, 110, 255)),  # no tissue is blue, in any camera
)
_LONG_SIDE_PX = 620


def photo_panel(rgb: Bytes) -> Panel:
    columns, rows = (round(side * _LONG_SIDE_PX / max(size_of(rgb))) for side in size_of(rgb))
    return Panel(resize(rgb, (columns, rows)), "The photo as taken")


def overlay_panel(
    photo: Panel,
    coverage: Coverage,
) -> Panel:
    size_px = size_of(photo.rgb)
    picture = overlay(photo.rgb, resize_labels(coverage.labels, size_px), SEGMENTS[1:], opacity=0.55)
    for tooth in coverage.teeth:
        mask = resize_labels(tooth.mask.view(np.uint8), size_px)
        borders, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        thickness_px = 3 if tooth.named else 1
        cv2.drawContours(picture, borders, -1, SEGMENTS[0].colour, thickness_px, cv2.LINE_AA)
    canvas = Image.fromarray(picture)
    for tooth in coverage.teeth:
        _tag(canvas, tooth, crowded=len(coverage.teeth) > 7)
    name = "number or position" if any(tooth.name for tooth in coverage.teeth) else "position"
    return Panel(np.asarray(canvas), f"Plaque in blue; each tooth's {name} from the left, and its BQI")


def _tag(canvas: Image.Image, tooth: ToothCoverage, *, crowded: bool) -> None:
    name = tooth.name or f"#{tooth.position}"
    text, typeface = f"{name}\n{tooth.bqi:.0f}%", font(11 if crowded else 15, bold=True)
    draw = ImageDraw.Draw(canvas, "RGBA")
    width_px = max(typeface.getlength(f"{tooth.bqi:02.0f}%"), typeface.getlength(name) if tooth.name else 0)
    half_px = np.array([width_px / 2 + 3, 1.25 * typeface.size + 1])
    centre_px = np.multiply(tooth.centre_px, canvas.width / tooth.mask.shape[1])
    centre_px = centre_px.clip(half_px, canvas.size - half_px)
    draw.rounded_rectangle([*(centre_px - half_px), *(centre_px + half_px)], 4, fill=(0, 0, 0, 150))
    draw.multiline_text(tuple(centre_px), text, "white", typeface, anchor="mm", spacing=2, align="center")
