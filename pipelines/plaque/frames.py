"""Finds the picture inside a frame: bars, a border with or without text, or a round field stop."""

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Doubles, Mask, seams

Window = tuple[slice, slice]

# Pixels are those of the working scale, and levels are of 255.
_FLAT_LEVELS = 5  # compression and a video signal's noise move a frame's colour this far
_STEP_LEVELS = 12
_LEAST_STEP_SHARE = 0.15  # of the outline; the rest of it may cross shadow as dark as the frame
_TEXT_STROKE_PX = 11
_RIM_PX = 2  # where the frame's colour bleeds into the picture
_LEAST_PICTURE_SHARE = 0.08
_LEAST_PART_SHARE = 0.1  # of the largest part; a smaller one is a logo or a thumbnail
_SOLID_SHARE = 0.9  # of the convex hull
_MOST_FRAMES = 3  # such as a field stop, between bars, on a white page


def find_picture(rgb: Bytes) -> Mask:
    """All of the photo, if it has no frame."""
    picture = np.ones(rgb.shape[:2], bool)
    for _ in range(_MOST_FRAMES):
        window = window_of(picture)
        inside = _inside_frame(rgb[window])
        if inside is None or np.count_nonzero(inside & picture[window]) < _LEAST_PICTURE_SHARE * picture.size:
            break
        picture[window] &= inside
        if not picture[window_of(picture)].all():  # the corners are still this frame's
            break
    return picture


def window_of(picture: Mask) -> Window:
    x, y, columns, rows = cv2.boundingRect(picture.view(np.uint8))
    return slice(y, y + rows), slice(x, x + columns)


def without_frame(rgb: Bytes, picture: Mask) -> Bytes:
    """Cropped, with what is left of the frame in the colour of the nearest part of the picture.

    The network has seen no frames, and would take the lit shape inside one for a deposit.
    """
    window = window_of(picture)
    view, inside = rgb[window], picture[window]
    if inside.all():
        return view
    _, nearest = cv2.distanceTransformWithLabels(
        (~inside).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(view[inside][nearest.astype(np.intp) - 1])


def _inside_frame(rgb: Bytes) -> Mask | None:
    """A frame has one colour, holds two corners or more, and ends in a step. Shadow fades instead."""
    corners = rgb[[0, 0, -1, -1], [0, -1, 0, -1]].astype(float)
    alike = np.abs(corners - corners[:, None]).max(axis=-1) <= _FLAT_LEVELS
    if alike.sum(axis=0).max() < 2:
        return None
    colour = np.median(corners[alike[alike.sum(axis=0).argmax()]], axis=0)
    shape = _picture_shape(_differs(rgb, colour, _FLAT_LEVELS))
    inside = cv2.erode(shape, _square(2 * _RIM_PX + 1))
    outline = seams(inside) & (inside > 0)
    if not outline.any() or _differs(rgb, colour, _STEP_LEVELS)[outline].mean() < _LEAST_STEP_SHARE:
        return None
    return np.asarray(inside > 0)


def _picture_shape(unlike_frame: Mask) -> Bytes:
    """The convex hull of its parts. Where shadow runs into the frame and hides the shape, their box."""
    parts = cv2.morphologyEx(unlike_frame.view(np.uint8), cv2.MORPH_OPEN, _square(_TEXT_STROKE_PX))
    outlines, _ = cv2.findContours(parts, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    shape = np.zeros(unlike_frame.shape, np.uint8)
    if not outlines:
        return shape
    areas_px = np.array([cv2.contourArea(outline) for outline in outlines])
    large = np.flatnonzero(areas_px >= _LEAST_PART_SHARE * areas_px.max())
    hull = cv2.convexHull(np.concatenate([outlines[index] for index in large.tolist()]))
    cv2.fillConvexPoly(shape, hull, 1)
    if areas_px[large].sum() < _SOLID_SHARE * cv2.contourArea(hull):
        shape[window_of(shape > 0)] = 1
    return shape


def _differs(rgb: Bytes, colour: Doubles, levels: int) -> Mask:
    return np.asarray(cv2.inRange(rgb, colour - levels, colour + levels) == 0)


def _square(side_px: int) -> Bytes:
    return np.ones((side_px, side_px), np.uint8)
