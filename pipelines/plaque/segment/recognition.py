"""Runs the network on a photo: what kind of picture it is, and where its teeth and gums are."""

import hashlib
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from pipelines.plaque.arrays import Bytes, Floats, Mask, Size, resize, resize_labels, shrink, size_of
from pipelines.plaque.segment.frames import find_picture, window_of, without_frame
from pipelines.plaque.segment.network.model import STRIDE_PX, WEIGHTS_PATH, Map, MouthNet, Scene
from pipelines.plaque.segment.network.standard_look import Look, standardise

_WORKING_AREA_PX = 640 * 360
_NETWORK_AREA_PX = 288 * 180
_MOST_ELONGATED = 6  # a narrower picture is squeezed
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
    picture: Mask  # false on a frame
    vividness: float = 1.0  # see `Look`


def recognise(rgb: Bytes, *, finely: bool = False) -> Recognition:
    """`finely` takes half as long again, and outlines the small teeth of a whole mouth better."""
    area_px = round(_NETWORK_AREA_PX * (1.5 if finely else 1))
    working = shrink(rgb, _size_with_area(rgb, _WORKING_AREA_PX, multiple_px=2))
    picture = find_picture(working)
    if (share := picture[window_of(picture)].size / picture.size) < 1:
        # Every length in pixels is meant for the picture, so its frame must not shrink it.
        working = shrink(rgb, _size_with_area(rgb, round(_WORKING_AREA_PX / share), multiple_px=2))
        picture = resize_labels(picture.view(np.uint8), size_of(working)) > 0
    window, view = window_of(picture), without_frame(working, picture)
    maps, scene, look = _predict(resize(view, _size_with_area(view, area_px, STRIDE_PX)))
    placed = np.full((len(Map), *picture.shape), _ABSENT, np.float32)
    for channel in Map:
        np.copyto(placed[channel][window], resize(maps[channel], size_of(view)), where=picture[window])
    tooth, core, plaque, gum = placed
    return Recognition(working, tooth, core, plaque, gum, scene, picture, look.vividness)


@cache
def model_name() -> str:
    return f"mouth-net {hashlib.sha256(WEIGHTS_PATH.read_bytes()).hexdigest()[:12]}"


def _size_with_area(rgb: Bytes, area_px: int, multiple_px: int) -> Size:
    aspect = min(max(rgb.shape[1] / rgb.shape[0], 1 / _MOST_ELONGATED), _MOST_ELONGATED)
    columns, rows = (
        multiple_px * round((area_px * each) ** 0.5 / multiple_px) for each in (aspect, 1 / aspect)
    )
    return columns, rows


@cache
def _network() -> MouthNet:
    network = MouthNet()
    network.load_state_dict(load_file(WEIGHTS_PATH))
    return network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


@torch.inference_mode()
def _predict(rgb: Bytes) -> tuple[Floats, dict[Scene, float], Look]:
    """The mean over the four mirror images of the photo laid on its long side.

    So neither mirroring a photo nor turning it by 90° changes the answer.
    """
    upright = rgb.shape[0] > rgb.shape[1]
    standard, look = standardise(np.asarray(cv2.transpose(rgb)) if upright else rgb)
    photo = torch.from_numpy(standard).permute(2, 0, 1)[None]
    mirrored = torch.cat([photo.flip(axes) for axes in _MIRRORS])
    looks = torch.from_numpy(look.values()).expand(len(_MIRRORS), -1)
    maps, scenes = _network()(mirrored.contiguous(memory_format=torch.channels_last), looks)
    mean = torch.cat([maps[[index]].flip(axes) for index, axes in enumerate(_MIRRORS)]).mean(dim=0)
    scene = dict(zip(Scene, scenes.mean(dim=(0, 2)).softmax(0).tolist(), strict=True))
    return np.ascontiguousarray((mean.mT if upright else mean).numpy()), scene, look
