"""The two fully convolutional networks: one reads B-scans, the other the projection."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.periodontal.vocabulary import Landmark, Scene, Tissue

STRIDE = 2  # input pixels in an output cell
LANDMARK_SIGMA_CELLS = (0.8, 1.5)  # of the bump that marks a landmark: along the B-scan, and in depth


def _convolution(
    inputs: int, outputs: int, *, size: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Module:
    padding = size // 2, size // 2 * dilation
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Maps at half the input's size, and logits for the whole picture. Sides are multiples of 16."""

    def __init__(self, inputs: int, widths: tuple[int, int, int, int], maps: int, logits: int) -> None:
        super().__init__()
        self.inputs = inputs
        self.stem = _convolution(inputs, widths[0], size=5, stride=STRIDE)
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, stride=2), _convolution(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        self.wide = nn.ModuleList(_convolution(widths[-1], widths[-1], dilation=step) for step in (2, 4))
        self.gist = nn.Sequential(nn.Linear(2 * widths[-1], widths[-1]), nn.ReLU())
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in pairwise(widths[::-1]))
        self.up = nn.ModuleList(_convolution(width, width) for width in widths[-2::-1])
        self.maps = nn.Conv2d(widths[0], maps, 1)
        self.logits = nn.Linear(widths[-1], logits)

    @property
    def device(self) -> torch.device:
        return self.maps.weight.device

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """`pictures` is (n, inputs, rows, columns), from 0 to 255."""
        levels = [self.stem((pictures / 64 - 1.5).contiguous(memory_format=torch.channels_last))]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for wide in self.wide:
            features = features + wide(features)
        gist = self.gist(torch.cat([features.mean((2, 3)), features.amax((2, 3))], dim=1))
        features = features + gist[..., None, None]
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(functional.interpolate(narrow(features), scale_factor=2) + levels.pop())
        return self.maps(features).float(), self.logits(gist).float()


class NetworkOutput(NamedTuple):
    """The slice network's view of a batch, as log probabilities."""

    tissue: Tensor  # (n, tissues, rows, columns)
    landmarks: Tensor  # (n, landmarks, rows, columns): over all cells, it sums to the chance of being seen
    unseen: Tensor  # (n, landmarks)
    scene: Tensor  # (n, scenes)


class SliceNetwork(UNet):
    """Reads a band between its two neighbours. "Not seen" competes with every place for each landmark."""

    def __init__(self) -> None:
        super().__init__(3, (16, 32, 64, 96), len(Tissue) + len(Landmark), len(Landmark) + len(Scene))

    def read(self, bands: Tensor) -> NetworkOutput:
        maps, logits = self(bands)
        tissue, landmarks = maps.contiguous().split([len(Tissue), len(Landmark)], dim=1)
        unseen, scene = logits.split([len(Landmark), len(Scene)], dim=1)
        choices = torch.cat([landmarks.flatten(2), unseen[..., None]], dim=2).log_softmax(2)
        places = choices[..., :-1].reshape(landmarks.shape)
        return NetworkOutput(tissue.log_softmax(1), places, choices[..., -1], scene.log_softmax(1))


class ProjectionNetwork(UNet):
    """Marks the gumline on the amplitude projection."""

    def __init__(self) -> None:
        super().__init__(2, (16, 16, 32, 32), STRIDE**2, 1)

    def read(self, projections: Tensor) -> Tensor:
        """Logits, as (n, B-scans, columns)."""
        return functional.pixel_shuffle(self(projections)[0], STRIDE)[:, 0]


class Networks(nn.Module):
    """Everything that a weights file holds."""

    def __init__(self) -> None:
        super().__init__()
        self.slices = SliceNetwork()
        self.projection = ProjectionNetwork()
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
