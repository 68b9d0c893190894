"""Runs the network on a photo: what kind of picture it is, and where its teeth and gums are."""

import hashlib
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from pipelines.plaque.arrays import Bytes, Floats, Size, halve, resize, size_of
from pipelines.plaque.network.model import WEIGHTS_PATH, Map, MouthNet, Scene

_WORKING_AREA_PX = 640 * 360
_NETWORK_AREA_PX = 224 * 150
_ABSENT = -10.0  # a logit
_MIRRORS = ((), (2,), (3,), (2, 3))


@dataclass(frozen=True)
class Recognition:
    """A photo at the working scale. The maps are logits, positive where their name holds; see `Map`."""

    rgb: Bytes
    tooth: Floats
    core: Floats
    plaque: Floats
    gum: Floats
    scene: dict[Scene, float]  # probabilities


def recognise(rgb: Bytes) -> Recognition:
    working = _shrink(rgb, _size_with_area(rgb, _WORKING_AREA_PX, multiple_px=2))
    window = _inside_black_bars(working)
    view = working[window]
    maps, scene = _predict(resize(view, _size_with_area(view, _NETWORK_AREA_PX, multiple_px=32)))
    placed = np.full((len(Map), *working.shape[:2]), _ABSENT, np.float32)
    for channel in Map:
        placed[channel][window] = resize(maps[channel], size_of(view))
    tooth, core, plaque, gum = placed
    return Recognition(working, tooth, core, plaque, gum, dict(zip(Scene, scene, strict=True)))


@cache
def model_name() -> str:
    return f"mouth-net {hashlib.sha256(WEIGHTS_PATH.read_bytes()).hexdigest()[:12]}"


def _size_with_area(rgb: Bytes, area_px: int, multiple_px: int) -> Size:
    columns, rows = size_of(rgb)
    scale = (area_px / (columns * rows)) ** 0.5 / multiple_px
    return multiple_px * round(columns * scale), multiple_px * round(rows * scale)


def _inside_black_bars(rgb: Bytes) -> tuple[slice, slice]:
    """Screen captures are often padded, and the network would take the lit rectangle for a deposit."""
    x, y, columns, rows = cv2.boundingRect(cv2.bitwise_not(cv2.inRange(rgb, (0, 0, 0), (2, 2, 2))))
    if min(columns, rows) < min(size_of(rgb)) / 3:
        return slice(None), slice(None)
    return slice(y, y + rows), slice(x, x + columns)


def _shrink(rgb: Bytes, size_px: Size) -> Bytes:
    # OpenCV halves several times faster than it averages by any other factor.
    while rgb.shape[1] >= 4 * size_px[0]:
        rgb = halve(rgb)
    return resize(rgb, size_px)


@cache
def _network() -> MouthNet:
    network = MouthNet()
    network.load_state_dict(load_file(WEIGHTS_PATH))
    return network.eval()


@torch.inference_mode()
def _predict(rgb: Bytes) -> tuple[Floats, list[float]]:
    """The mean over the four mirror images of the photo laid on its long side.

    So neither mirroring a photo nor turning it by 90° changes the answer.
    """
    upright = rgb.shape[0] > rgb.shape[1]
    photo = torch.from_numpy(cv2.transpose(rgb) if upright else rgb).permute(2, 0, 1)[None].float()
    mirrored = torch.cat([photo.flip(axes) for axes in _MIRRORS])
    maps, scenes = _network()(mirrored.contiguous(memory_format=torch.channels_last))
    mean = torch.cat([maps[[index]].flip(axes) for index, axes in enumerate(_MIRRORS)]).mean(dim=0)
    return np.ascontiguousarray((mean.mT if upright else mean).numpy()), scenes.mean(dim=0).softmax(
        0
    ).tolist()
