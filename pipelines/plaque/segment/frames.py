"""Finds the picture inside a frame: bars, a border with or without text, or a round field stop."""

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Doubles, Floats, Mask, distance_to, resize_labels, seams, size_of

Window = tuple[slice, slice]

# Pixels are those of the working scale, and levels are of 255.
_FLAT_LEVELS = 5  # compression and a video signal's noise move a frame's colour this far
_STEP_LEVELS = 12
_LEAST_STEP_SHARE = 0.15  # of the outline; the rest of it may cross shadow as dark as the frame
_TEXT_STROKE_PX = 11
_RIM_PX = 2  # where the frame's colour bleeds into the picture
_WIDEST_RIM_PX = 40
_LEVELLED_SHARE = 0.95  # of the contrast 3 pixels further in
_ROUNDNESS = 0.02  # the spread of the radius, as a share of it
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


def edge_of(picture: Mask) -> Mask:
    return seams(np.pad(picture, 1).view(np.uint8))[1:-1, 1:-1]


def with_blank_frame(rgb: Bytes, picture: Mask) -> Bytes:
    """The frame in its usual colour all over, since text on it can name the patient. `rgb` has any scale."""
    if picture.all():
        return rgb
    inside = resize_labels(picture.view(np.uint8), size_of(rgb)) > 0
    colour = np.median(resize_labels(rgb, size_of(picture))[~picture], axis=0).astype(np.uint8)
    return np.where(inside[..., None], rgb, colour)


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
    if shape.all() or not shape.any():
        return None
    inward_px = distance_to(shape == 0)
    rim_px = _fading_px(rgb, colour, inward_px) if _is_round(seams(shape) & (shape > 0)) else _RIM_PX
    inside = (inward_px > rim_px).view(np.uint8)
    outline = seams(inside) & (inside > 0)
    if not outline.any() or _differs(rgb, colour, _STEP_LEVELS)[outline].mean() < _LEAST_STEP_SHARE:
        return None
    return np.asarray(inside > 0)


def _is_round(outline: Mask) -> bool:
    """Whether it lies on one circle, as a field stop's does and a shadow's does not."""
    y, x = np.nonzero(outline)
    (centre_x, centre_y, _), *_ = np.linalg.lstsq(np.c_[2 * x, 2 * y, np.ones(len(x))], x**2 + y**2)
    radii_px = np.hypot(x - centre_x, y - centre_y)
    return bool(radii_px.std() < _ROUNDNESS * radii_px.mean() and radii_px.mean() < max(outline.shape))


def _fading_px(rgb: Bytes, colour: Doubles, inward_px: Floats) -> int:
    """How far the frame fades into the picture. A field stop is often out of focus."""
    near = (inward_px > 0) & (inward_px < _WIDEST_RIM_PX)
    rings = inward_px[near].astype(np.intp)
    sums = np.bincount(rings, np.abs(rgb[near] - colour).max(axis=-1), _WIDEST_RIM_PX)
    contrast = sums / np.maximum(np.bincount(rings, minlength=_WIDEST_RIM_PX), 1)
    levelled = np.flatnonzero(contrast[_RIM_PX:-3] >= _LEVELLED_SHARE * contrast[_RIM_PX + 3 :])
    return _RIM_PX + int(levelled[0] if levelled.size else 0)


def _picture_shape(unlike_frame: Mask) -> Bytes:
    """The convex hull of its parts. Where shadow runs into the frame and hides the shape, their box."""
    stroke = np.ones((_TEXT_STROKE_PX, _TEXT_STROKE_PX), np.uint8)
    parts = cv2.morphologyEx(unlike_frame.view(np.uint8), cv2.MORPH_OPEN, stroke)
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
