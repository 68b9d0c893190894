"""Sizes, colours and lettering that the pictures share."""

from collections.abc import Iterable

import cv2
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from pipelines.drawing import font
from pipelines.findings import Colour, Segment
from pipelines.periodontal.vocabulary import Bytes, Floats, Landmark, Tissue

WIDTH_PX, HEIGHT_PX = 620, 380
INK, FAINT, PAPER = (235, 235, 235), (70, 74, 82), (18, 20, 24)
LANDMARK_COLOURS = {
    Landmark.GUMLINE: (255, 110, 150),
    Landmark.CREST: (255, 205, 60),
    Landmark.CEJ: (90, 200, 255),
}
LANDMARK_NAMES = {Landmark.GUMLINE: "Gumline", Landmark.CREST: "Bone crest", Landmark.CEJ: "CEJ"}
SEGMENTS = (
    Segment("tooth", "Tooth", Tissue.TOOTH.value, LANDMARK_COLOURS[Landmark.CEJ]),
    Segment("gingiva", "Gingiva", Tissue.GINGIVA.value, LANDMARK_COLOURS[Landmark.GUMLINE]),
    Segment("alveolar-bone", "Alveolar bone", Tissue.BONE.value, LANDMARK_COLOURS[Landmark.CREST]),
)

Label = tuple[str, tuple[float, float], Colour, str]  # text, place, colour and Pillow's anchor


def grey_to_rgb(grey: Floats, darkest_percentile: float) -> Bytes:
    return np.dstack([stretch(grey, *window(grey[::3, ::3], darkest_percentile))] * 3)


def window(sample: Floats, darkest_percentile: float) -> tuple[float, float]:
    dark, bright = np.percentile(sample, [darkest_percentile, 99.7])
    return dark, bright


def stretch(grey: Floats, dark: float, bright: float) -> Bytes:
    return ((grey - dark) * (235 / max(bright - dark, 1e-6))).clip(0, 255).astype(np.uint8)


def draw_curve(rgb: Bytes, points_px: Floats, colour: Colour, thickness: int = 2) -> None:
    """Join (x, y) points, and leave a gap at each NaN: what was not seen is not drawn."""
    runs, _ = ndimage.label(np.isfinite(points_px).all(axis=1))
    for run in ndimage.find_objects(runs):
        sixteenths = np.rint(points_px[run].repeat(2, axis=0) * 16).astype(np.int32)
        cv2.polylines(rgb, [sixteenths], False, colour, thickness, cv2.LINE_AA, shift=4)


def legend(entries: Iterable[tuple[str, Colour]], left_px: float = 10) -> list[Label]:
    labels: list[Label] = []
    for text, colour in entries:
        labels.append((text, (left_px, 8), colour, "lt"))
        left_px += font(14).getlength(text) + 16
    return labels


def lettered(rgb: Bytes, labels: Iterable[Label]) -> Bytes:
    picture = Image.fromarray(rgb)
    pen = ImageDraw.Draw(picture)
    for text, place, colour, anchor in labels:
        pen.text(place, text, colour, font(14), anchor, stroke_width=2, stroke_fill=PAPER)
    return np.array(picture)
