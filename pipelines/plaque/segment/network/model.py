"""A U-Net on the first three stages of ResNet-18, with a second head that names the kind of picture."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.plaque.segment.network.outputs import Map, Scene
from pipelines.plaque.segment.network.standard_look import LOOK_VALUES, without_red_cast

WEIGHTS_PATH = Path(__file__).with_name("weights.safetensors")
STRIDE_PX = 32
_PLAINLY = 0.9  # a probability
_ENCODER_WIDTHS = (16, 64, 128, 256, 96)  # at a half of the picture's size, a quarter, and so on
_DECODER_WIDTHS = (16, 40, 64, 96, 96)


def _convolution(channels_in: int, channels_out: int, stride: int = 1) -> nn.Sequential:
    kernel = 2 + stride  # an even kernel keeps a halved grid centred
    convolution = nn.Conv2d(channels_in, channels_out, kernel, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels_out), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__()
        stride = channels_out // channels_in
        self.conv1 = nn.Conv2d(channels_in, channels_out, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels_out)
        self.conv2 = nn.Conv2d(channels_out, channels_out, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels_out)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(channels_in, channels_out, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(channels_out))

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        return functional.relu(change + self.downsample(features), inplace=True)


class Encoder(nn.Module):
    """Its parts have the names that they have in the published weights."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Residual(64, 64), _Residual(64, 64))
        self.layer2 = nn.Sequential(_Residual(64, 128), _Residual(128, 128))
        self.layer3 = nn.Sequential(_Residual(128, 256), _Residual(256, 256))

    def forward(self, photos: Tensor) -> list[Tensor]:
        quarter = self.layer1(functional.max_pool2d(self.bn1(self.conv1(photos)), 3, 2, padding=1).relu_())
        eighth = self.layer2(quarter)
        return [quarter, eighth, self.layer3(eighth)]


class _Palette(nn.Module):
    """Tells the light by the colours of teeth, tissue and glints, wherever in the picture they are.

    It is blind to grain and shape, by which a deep network tells a real photo from a relit one instead.
    """

    def __init__(self) -> None:
        super().__init__()
        self.pixels = nn.Sequential(nn.Linear(7, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.scene = nn.Sequential(nn.Linear(3 * 32 + LOOK_VALUES, 64), nn.ReLU(), nn.Linear(64, len(Scene)))

    def forward(self, photos: Tensor, looks: Tensor, tooth: Tensor) -> Tensor:
        colours, tooth = functional.avg_pool2d(photos, 2), functional.avg_pool2d(tooth.sigmoid(), 2)
        around = functional.interpolate(functional.avg_pool2d(colours, 4), scale_factor=4.0, mode="bilinear")
        features = self.pixels(torch.cat([colours, 3 * (colours - around), tooth], dim=1).flatten(2).mT)
        shares = torch.cat([tooth, 1 - tooth], dim=1).flatten(2)
        means = shares / (shares.sum(dim=2, keepdim=True) + 10) @ features
        peaks = features.unflatten(1, (16, -1)).amax(dim=2).mean(dim=1)
        scenes: Tensor = self.scene(torch.cat([means.flatten(1), peaks, looks], dim=1))
        return scenes


class MouthNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        deepest = _DECODER_WIDTHS[-1]
        self.colours = _convolution(3, _ENCODER_WIDTHS[0], stride=2)
        self.encoder = Encoder()
        self.across = nn.ModuleList(
            nn.Conv2d(wide, narrow, 1)
            for wide, narrow in zip(_ENCODER_WIDTHS[:-1], _DECODER_WIDTHS, strict=False)
        )
        self.deepest = nn.Sequential(_convolution(deepest, deepest, stride=2), _convolution(deepest, deepest))
        self.context = nn.Sequential(nn.Linear(sum(_ENCODER_WIDTHS) + LOOK_VALUES, deepest), nn.ReLU())
        self.narrow = nn.ModuleList(nn.Conv2d(deep, width, 1) for width, deep in pairwise(_DECODER_WIDTHS))
        self.up = nn.ModuleList(_convolution(width, width) for width in _DECODER_WIDTHS[:-1])
        self.maps = nn.Conv2d(_DECODER_WIDTHS[0], 4 * len(Map), 3, padding=1)
        self.scene = nn.Linear(deepest, len(Scene))
        self.palette = _Palette()

    def forward(self, photos: Tensor, looks: Tensor) -> tuple[Tensor, Tensor]:
        """Gives logits for each `Map`, and two opinions on each `Scene`.

        `photos` are standardised, as (photos, 3, rows, columns), in multiples of STRIDE_PX.
        """
        levels = [self.colours(photos), *self.encoder(photos)]
        skips = [across(level) for across, level in zip(self.across, levels, strict=True)]
        features = self.deepest(skips[-1])
        # What counts as red depends on the whole photo, so every position gets its summary.
        summaries = [level.mean(dim=(2, 3)) for level in (*levels, features)]
        context = self.context(torch.cat([*summaries, looks], dim=1))
        by_picture, told = self.scene(context), context
        if not self.training:
            # Trained on coated teeth, it sees more plaque where a camera has more red. So that is hidden.
            neutral = self.context(torch.cat([*summaries, without_red_cast(looks)], dim=1))
            told = context if by_picture.softmax(1)[:, Scene.WHITE_LIGHT].min() > _PLAINLY else neutral
        features = features + told[..., None, None]
        for narrow, up, skip in reversed(list(zip(self.narrow, self.up, skips, strict=True))):
            features = up(functional.interpolate(narrow(features), scale_factor=2.0) + skip)
        maps = functional.pixel_shuffle(self.maps(features), 2)
        by_colour = self.palette(photos, looks, maps[:, [Map.TOOTH]].detach())
        return maps, torch.stack([by_picture, by_colour], dim=-1)
