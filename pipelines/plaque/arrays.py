"""The arrays that the stages pass on, and the filters that several of them use."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.int32]
Size = tuple[int, int]  # (columns, rows)
Pixel = tuple[int, int]  # (row, column)


class Label(IntEnum):
    BACKGROUND = 0
    CLEAN_TOOTH = 1
    PLAQUE = 2


def to_labels(tooth: Mask, plaque: Mask) -> Bytes:
    return np.add(tooth, tooth & plaque, dtype=np.uint8)


def size_of(image: NDArray[Any]) -> Size:
    return image.shape[1], image.shape[0]


def resize(image: NDArray[Any], size_px: Size) -> NDArray[Any]:
    """Average when shrinking, interpolate when enlarging."""
    shrinking = size_px[0] < image.shape[1]
    return cv2.resize(image, size_px, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def halve(image: NDArray[Any]) -> NDArray[Any]:
    rows, columns = image.shape[0] // 2, image.shape[1] // 2
    return resize(image[: 2 * rows, : 2 * columns], (columns, rows))


def shrink(rgb: Bytes, size_px: Size) -> Bytes:
    # OpenCV halves several times faster than it averages by any other factor.
    while rgb.shape[1] >= 4 * size_px[0]:
        rgb = halve(rgb)
    return resize(rgb, size_px)


def shrink_to_fit(rgb: Bytes, long_side_px: int) -> Bytes:
    size_px = size_of(rgb)
    if max(size_px) <= long_side_px:
        return rgb
    columns, rows = (max(round(side * long_side_px / max(size_px)), 1) for side in size_px)
    return shrink(rgb, (columns, rows))


def resize_labels(labels: NDArray[Any], size_px: Size) -> NDArray[Any]:
    return cv2.resize(labels, size_px, interpolation=cv2.INTER_NEAREST_EXACT)


def blur(image: NDArray[Any], sigma_px: float) -> Floats:
    """A Gaussian blur. A wide one runs on a smaller copy, so its cost does not grow with its width."""
    values = image.astype(np.float32, copy=False)
    step = int(sigma_px / 2)
    if step < 2:
        return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma_px))
    small = resize(values, (-(-image.shape[1] // step), -(-image.shape[0] // step)))
    return resize(cv2.GaussianBlur(small, (0, 0), sigma_px / step), size_of(image))


def distance_to(mask: Mask) -> Floats:
    """Pixels to the nearest pixel of `mask`; the picture's size where it has none."""
    distance_px = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.minimum(distance_px, sum(mask.shape), dtype=np.float32)


def seams(ids: NDArray[Any]) -> Mask:
    """The pixels that have a neighbour with another id."""
    return np.asarray(
        cv2.morphologyEx(ids, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    )


def patch_at(mask: Mask, pixel: Pixel) -> Mask:
    """The part of `mask` that joins one of its pixels."""
    filled = mask.astype(np.uint8)
    cv2.floodFill(filled, None, pixel[::-1], 2, flags=8)
    return np.asarray(filled == 2)


def outlines_of(mask: Mask) -> Sequence[NDArray[Any]]:
    """The corners of each patch, without its holes."""
    return cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def hull_of(mask: Mask) -> NDArray[Any]:
    """The corners of the convex outline around all its patches."""
    return cv2.convexHull(np.concatenate(outlines_of(mask)))


def centre_of(mask: Mask) -> tuple[float, float]:
    """(x, y), from the picture's top left corner."""
    x, y = (
        float(np.average(np.arange(counts.size) + 0.5, weights=counts.ravel()))
        for counts in (
            cv2.reduce(mask.view(np.uint8), axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for axis in (0, 1)
        )
    )
    return x, y


def with_value(values: Bytes, mask: Mask, value: int) -> Bytes:
    changed = values.copy()
    changed[mask] = value
    return changed


def percent_of(part: Mask, whole: Mask) -> float:
    return float(100 * np.count_nonzero(part & whole) / np.count_nonzero(whole))


def blend(under: Floats, over: ArrayLike, opacity: NDArray[Any]) -> Floats:
    """Lay a colour picture, or one colour, over another."""
    change = np.asarray(over, np.float32) - under
    return np.asarray(under + change * opacity[..., None].astype(np.float32, copy=False), np.float32)
