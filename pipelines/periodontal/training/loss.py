"""The slice network's loss."""

import torch
from torch import Tensor
from torch.nn import functional

from pipelines.periodontal.segment.network import LANDMARK_SIGMA_CELLS, STRIDE, NetworkOutput
from pipelines.periodontal.training.examples import UNLABELLED, Batch

TISSUE_WEIGHT, SCENE_WEIGHT = 2.0, 0.5


def slice_loss(reading: NetworkOutput, batch: Batch) -> Tensor:
    """Cross-entropy on tissue, landmarks and scene."""
    tissue = torch.stack(
        [
            functional.nll_loss(
                reading.tissue, batch.labels[:, i::STRIDE, i::STRIDE].long(), ignore_index=UNLABELLED
            )
            for i in range(STRIDE)  # the pixels on a cell's diagonal, so that borders are not shifted
        ]
    )
    scene = functional.nll_loss(reading.scene, batch.scene)
    return TISSUE_WEIGHT * tissue.mean() + _landmark_loss(reading, batch) + SCENE_WEIGHT * scene


def _landmark_loss(reading: NetworkOutput, batch: Batch) -> Tensor:
    """The target is a bump on the landmark as far as it is visible, and "not seen" for the rest."""
    cells = (batch.points + 0.5) / STRIDE - 0.5
    rows, columns = reading.landmarks.shape[2:]
    along = _bump(cells[..., 0], columns, LANDMARK_SIGMA_CELLS[0])
    down = _bump(cells[..., 1], rows, LANDMARK_SIGMA_CELLS[1])
    placed = (reading.landmarks * down[..., None] * along[..., None, :]).sum((2, 3))
    seen, known = batch.visibility.nan_to_num(), ~batch.visibility.isnan()
    return -((seen * placed + (1 - seen) * reading.unseen) * known).mean()


def _bump(centres: Tensor, cells: int, sigma: float) -> Tensor:
    offsets = torch.arange(cells, device=centres.device) - centres[..., None]
    return (-((offsets / sigma) ** 2) / 2).clamp(min=-60).softmax(-1)
