"""Runs the network on a photo."""

import hashlib
from functools import cache

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from pipelines.plaque.arrays import Bytes, resize
from pipelines.plaque.segment.network.model import STRIDE_PX, WEIGHTS_PATH, MouthNet
from pipelines.plaque.segment.network.outputs import Prediction, Scene
from pipelines.plaque.segment.network.standard_look import standardise
from pipelines.plaque.segment.recognition import Recognition, recognise_with, size_with_area

_NETWORK_AREA_PX = 288 * 180
_MIRRORS = ((), (2,), (3,), (2, 3))


def recognise(rgb: Bytes, *, finely: bool = False) -> Recognition:
    """`finely` takes half as long again, and outlines the small teeth of a whole mouth better."""
    area_px = round(_NETWORK_AREA_PX * (1.5 if finely else 1))
    return recognise_with(rgb, lambda view: _predict(resize(view, size_with_area(view, area_px, STRIDE_PX))))


@cache
def _model_name() -> str:
    return f"mouth-net {hashlib.sha256(WEIGHTS_PATH.read_bytes()).hexdigest()[:12]}"


@cache
def _network() -> MouthNet:
    network = MouthNet()
    network.load_state_dict(load_file(WEIGHTS_PATH))
    return network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


@torch.inference_mode()
def _predict(rgb: Bytes) -> Prediction:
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
    logits = np.ascontiguousarray((mean.mT if upright else mean).numpy())
    return Prediction(logits, scene, look.vividness, _model_name())
