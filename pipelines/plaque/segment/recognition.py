"""Lays the network's prediction on a photo: what kind of picture it is, and where its teeth and gums are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, Mask, Size, resize, resize_labels, shrink, size_of
from pipelines.plaque.segment.frames import find_picture, window_of, without_frame
from pipelines.plaque.segment.network.outputs import Map, Prediction

_WORKING_AREA_PX = 640 * 360
_MOST_ELONGATED = 6  # a narrower picture is squeezed
_ABSENT = -10.0  # a logit


@dataclass(frozen=True)
class Recognition:
    """A photo at the working scale. The maps are logits, positive where their name holds; see `Map`."""

    rgb: Bytes
    tooth: Floats
    core: Floats
    plaque: Floats
    gum: Floats
    picture: Mask  # false on a frame
    prediction: Prediction


def recognise_with(rgb: Bytes, predict: Callable[[Bytes], Prediction]) -> Recognition:
    """`predict` is given the picture without its frame."""
    working = shrink(rgb, size_with_area(rgb, _WORKING_AREA_PX, multiple_px=2))
    picture = find_picture(working)
    if (share := picture[window_of(picture)].size / picture.size) < 1:
        # Every length in pixels is meant for the picture, so its frame must not shrink it.
        working = shrink(rgb, size_with_area(rgb, round(_WORKING_AREA_PX / share), multiple_px=2))
        picture = resize_labels(picture.view(np.uint8), size_of(working)) > 0
    window, view = window_of(picture), without_frame(working, picture)
    prediction = predict(view)
    placed = np.full((len(Map), *picture.shape), _ABSENT, np.float32)
    for channel in Map:
        logits = resize(prediction.maps[channel], size_of(view))
        np.copyto(placed[channel][window], logits, where=picture[window])
    tooth, core, plaque, gum = placed
    return Recognition(working, tooth, core, plaque, gum, picture, prediction)


def size_with_area(rgb: Bytes, area_px: int, multiple_px: int) -> Size:
    aspect = min(max(rgb.shape[1] / rgb.shape[0], 1 / _MOST_ELONGATED), _MOST_ELONGATED)
    columns, rows = (
        multiple_px * round((area_px * each) ** 0.5 / multiple_px) for each in (aspect, 1 / aspect)
    )
    return columns, rows
