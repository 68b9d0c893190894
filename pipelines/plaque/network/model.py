"""A small U-Net with a second head that names the kind of picture."""

from enum import IntEnum
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

WEIGHTS_PATH = Path(__file__).with_name("weights.safetensors")
_WIDTHS = (16, 32, 48, 64, 64)


class Map(IntEnum):
    """The output channels. Each is a logit."""

    TOOTH = 0  # natural tooth, with or without deposit
    CORE = 1  # on a tooth: away from its outline, so that neighbours' cores never touch
    PLAQUE = 2  # on a tooth
    GUM = 3  # beside a tooth: gum, and not lip or the inside of the mouth


class Scene(IntEnum):
    FLUORESCENCE = 0
    WHITE_LIGHT = 1
    OTHER = 2


def _convolution(channels_in: int, channels_out: int, stride: int = 1) -> nn.Sequential:
    kernel = 2 + stride  # an even kernel keeps a halved grid centred
    convolution = nn.Conv2d(channels_in, channels_out, kernel, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels_out), nn.ReLU(inplace=True))


class MouthNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(before, width, stride=2), _convolution(width, width))
            for before, width in pairwise((3, *_WIDTHS))
        )
        self.narrow = nn.ModuleList(nn.Conv2d(deep, width, 1) for deep, width in pairwise(_WIDTHS[::-1]))
        self.up = nn.ModuleList(_convolution(width, width) for width in _WIDTHS[-2::-1])
        self.context = nn.Sequential(nn.Linear(sum(_WIDTHS), _WIDTHS[-1]), nn.ReLU())
        self.maps = nn.Conv2d(_WIDTHS[0], 4 * len(Map), 3, padding=1)
        self.scene = nn.Linear(_WIDTHS[-1], len(Scene))

    def forward(self, photos: Tensor) -> tuple[Tensor, Tensor]:
        """(photos, 3, rows, columns), on any scale, to logits for each `Map` and each `Scene`.

        Rows and columns are multiples of 32.
        """
        brightest = functional.avg_pool2d(photos, 8).amax(dim=(1, 2, 3), keepdim=True)
        features = 2 * photos / brightest.clamp(min=1e-3) - 1
        levels = []
        for down in self.down:
            features = down(features)
            levels.append(features)
        # What counts as red depends on the whole photo, so every position gets its summary.
        context = self.context(torch.cat([level.mean(dim=(2, 3)) for level in levels], dim=1))
        features = features + context[..., None, None]
        for narrow, up, level in zip(self.narrow, self.up, levels[-2::-1], strict=True):
            features = up(functional.interpolate(narrow(features), scale_factor=2.0) + level)
        return functional.pixel_shuffle(self.maps(features), 2), self.scene(context)
