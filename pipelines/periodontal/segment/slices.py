"""Run the slice network over a region: tissue, landmarks, and how sure it is of each."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pipelines.periodontal.prepare.region import Region
from pipelines.periodontal.segment.inference import infer
from pipelines.periodontal.segment.network import LANDMARK_SIGMA_CELLS, STRIDE, SliceNetwork
from pipelines.periodontal.segment.segmentation import Segmentation

BATCH_B_SCANS = {"cpu": 8, "cuda": 256}
PEAK_REACH_CELLS = 3  # about a quarter of a millimetre


def segment(region: Region, network: SliceNetwork) -> Segmentation:
    labels, points, confidence, spread, scenes = infer(network, lambda placed: _read_all(region, placed))
    return Segmentation(labels, points, confidence, spread * region.grid.column_mm, scenes)


def _read_all(region: Region, network: SliceNetwork) -> list[NDArray[Any]]:
    b_scans = np.arange(len(region.bands))
    batches = np.array_split(b_scans, -(-len(b_scans) // BATCH_B_SCANS[network.device.type]))
    parts = [
        _read(torch.from_numpy(region.with_neighbours(batch)).to(network.device), network)
        for batch in batches
    ]
    return [torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True)]


def _read(bands: Tensor, network: SliceNetwork) -> tuple[Tensor, ...]:
    """Average the reading of the bands and of their mirror images: where the two differ, confidence falls."""
    plain, mirrored = network.read(bands), network.read(bands.flip(3))
    tissue = functional.interpolate(
        plain.tissue + mirrored.tissue.flip(3), scale_factor=STRIDE, mode="bilinear"
    )
    places = (plain.landmarks.exp() + mirrored.landmarks.exp().flip(3)) / 2
    scenes = (plain.scene.exp() + mirrored.scene.exp()) / 2
    return tissue.max(dim=1).indices.to(torch.uint8), *_peaks(places), scenes


def _peaks(places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The centre, in pixels, of each map's highest peak; the probability under it; and its width."""
    rows, columns = (torch.arange(size, device=places.device) for size in places.shape[2:])
    along = places.sum(2)
    column = along.argmax(2, keepdim=True).float()
    for _ in range(2):  # a soft window that settles on the peak keeps the centre from jumping between cells
        window = (PEAK_REACH_CELLS + 1 - (columns - column).abs()).clamp(0, 1)
        mass = (along * window).sum(2, keepdim=True) + 1e-12
        column = (along * window * columns).sum(2, keepdim=True) / mass
    row = ((places * window[:, :, None]).sum(3) * rows).sum(2, keepdim=True) / mass
    variance = (along * window * (columns - column) ** 2).sum(2) / mass[..., 0] - LANDMARK_SIGMA_CELLS[0] ** 2
    return (
        (torch.cat([column, row], dim=2) + 0.5) * STRIDE - 0.5,
        mass[..., 0],
        variance.clamp(min=0).sqrt() * STRIDE,
    )
