"""Drawing that the pipelines' panels and the summary share."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import ImageFont

from pipelines.findings import Segment


@cache
def font(size_px: int, *, bold: bool = False) -> ImageFont.FreeTypeFont:
    """DejaVu Sans: unlike Pillow's own font, it has ±, Δ and accents."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size_px)


def overlay(
    rgb: NDArray[np.uint8], labels: NDArray[np.uint8], segments: Sequence[Segment], opacity: float
) -> NDArray[np.uint8]:
    """Tint each segment of `labels` (rows, columns) on a copy of `rgb`, and draw its border."""
    palette = np.zeros((256, 3), np.uint8)
    for segment in segments:
        palette[segment.label] = segment.colour
    tinted = cv2.addWeighted(rgb, 1 - opacity, palette.take(labels, axis=0), opacity, 0)
    picture = rgb.copy()
    for segment in segments:
        mask = (labels == segment.label).view(np.uint8)
        cv2.copyTo(tinted, mask, picture)
        borders, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, borders, -1, segment.colour, 1, cv2.LINE_AA)
    return picture
