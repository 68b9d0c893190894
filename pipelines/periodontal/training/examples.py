"""What the slice network learns from: one band with its truth, and batches of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pipelines.periodontal.vocabulary import Bytes, Floats, Scene, ramp

UNLABELLED = 255
EDGE_PIXELS = (2, 7)  # a landmark this near the field's edge cannot be told from one beyond it


@dataclass(frozen=True)
class Example:
    bands: Bytes  # (3, rows, columns)
    labels: Bytes  # (rows, columns): a `Tissue`, or UNLABELLED
    points: Floats  # (landmarks, [column, row])
    visibility: Floats  # (landmarks,): from 0 to 1, or NaN where the labels do not say
    scene: Scene

    @property
    def columns(self) -> int:
        return int(self.labels.shape[1])


class Batch(NamedTuple):
    bands: Tensor
    labels: Tensor
    points: Tensor
    visibility: Tensor
    scene: Tensor


def augmented_batch(examples: Sequence[Example], columns: int, rng: Generator, device: torch.device) -> Batch:
    """Crop the examples to one width, and vary them as scans of the same site would vary."""
    varied = [_vary(example, columns, rng) for example in examples]
    return Batch(
        *(torch.from_numpy(np.stack([getattr(e, name) for e in varied])).to(device) for name in Batch._fields)
    )


def _vary(example: Example, columns: int, rng: Generator) -> Example:
    first = int(rng.integers(example.columns - columns + 1))
    bands, labels = example.bands[..., first : first + columns], example.labels[:, first : first + columns]
    points = np.nan_to_num(example.points, nan=-99) - (first, 0)
    if rng.random() < 0.5:
        bands, labels, points = bands[..., ::-1], labels[:, ::-1], points * (-1, 1) + (columns - 1, 0)
    neighbours = rng.choice(
        [[0, 1, 2], [2, 1, 0], [1, 1, 1], [1, 1, 2], [0, 1, 1]], p=[0.4, 0.4, 0.14, 0.03, 0.03]
    )
    tones = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.25)) * rng.uniform(225, 275) + rng.uniform(
        -12, 12
    )
    from_edge = np.minimum(points, np.array([columns, len(labels)]) - 1 - points).min(axis=1)
    return Example(
        tones.clip(0, 255).astype(np.uint8).take(bands[neighbours]),
        labels,
        points.astype(np.float32),
        (example.visibility * ramp(from_edge, *EDGE_PIXELS)).astype(np.float32),
        example.scene,
    )
