"""Train both networks from nothing, on the simulator alone. This is how the shipped weights are made."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pipelines.periodontal.segment.model import best_device
from pipelines.periodontal.segment.network import Networks
from pipelines.periodontal.training.examples import augmented_batch
from pipelines.periodontal.training.loop import Progress, Schedule, mixed_precision, optimise
from pipelines.periodontal.training.loss import slice_loss
from pipelines.periodontal.training.simulated import PROJECTION_SHAPE, draw_examples, projection_example

SHIPPED_STEPS = 30_000
BATCH_SIZE = 24
LEARNING_RATE = 4e-3
WIDTH_SHARES = {128: 0.25, 160: 0.35, 192: 0.23, 224: 0.12, 256: 0.05}
PROJECTION_STEP_SHARE = 0.1


def train_from_simulation(seed: int, steps: int, checkpoints: Path, progress: Progress) -> Networks:
    torch.manual_seed(seed)
    device = best_device()
    networks = Networks().to(device)

    def slices_loss_at(step: int) -> Tensor:
        rng = np.random.default_rng([seed, step, 2])
        columns = int(rng.choice(list(WIDTH_SHARES), p=list(WIDTH_SHARES.values())))
        batch = augmented_batch(draw_examples(seed, step, BATCH_SIZE, columns, rng), columns, rng, device)
        with mixed_precision(device):
            return slice_loss(networks.slices.read(batch.bands), batch)

    projection_steps, projection = max(1, round(steps * PROJECTION_STEP_SHARE)), cache(projection_example)

    def projection_loss_at(step: int) -> Tensor:
        rng, columns, crops = np.random.default_rng([seed, step, 3]), PROJECTION_SHAPE[1], []
        for number in rng.integers(projection_steps, size=BATCH_SIZE).tolist():
            example = projection(seed, number)[:, :: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
            crops.append(example[..., rng.integers(example.shape[2] - columns + 1) :][..., :columns])
        batch = torch.from_numpy(np.stack(crops)).to(device)
        with mixed_precision(device):
            logits = networks.projection.read(batch[:, :2])
        return functional.binary_cross_entropy_with_logits(logits, batch[:, 2].float())

    for name, loss_at, count in (
        ("slices", slices_loss_at, steps),
        ("projection", projection_loss_at, projection_steps),
    ):
        schedule = Schedule(count, LEARNING_RATE, checkpoints / f"{name}-{seed}-{count}.pt")
        optimise(networks.get_submodule(name), loss_at, schedule, progress)
    return networks.cpu().eval()
