"""Fit the slice network to a site's scanner from a few labelled B-scans."""

import copy
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor

from pipelines.periodontal.prepare.resampling import COLUMN_MULTIPLE
from pipelines.periodontal.segment.model import Model, best_device
from pipelines.periodontal.segment.network import Networks
from pipelines.periodontal.training.examples import Example, augmented_batch
from pipelines.periodontal.training.loop import Progress, Schedule, mixed_precision, optimise
from pipelines.periodontal.training.loss import slice_loss
from pipelines.periodontal.training.simulated import draw_examples

STEPS = 300
LEARNING_RATE = 1e-3
# Simulated examples stay in every batch. Without them the network forgets the CEJ, and how to refuse.
SITE_PER_BATCH, SIMULATED_PER_BATCH = 6, 12
SIMULATED_COLUMNS = (128, 224)


def fine_tune(
    start: Model, examples: Sequence[Example], seed: int, steps: int, checkpoints: Path, progress: Progress
) -> Networks:
    device = best_device()
    networks = copy.deepcopy(start.networks).to(device)
    widest = min(SIMULATED_COLUMNS[1], *(example.columns for example in examples))

    def loss_at(step: int) -> Tensor:
        rng = np.random.default_rng([seed, step, 4])
        columns = max(COLUMN_MULTIPLE, widest - COLUMN_MULTIPLE * int(rng.integers(3)))
        chosen = [examples[number] for number in rng.integers(len(examples), size=SITE_PER_BATCH)]
        chosen += draw_examples(seed, step, SIMULATED_PER_BATCH, max(columns, SIMULATED_COLUMNS[0]), rng)
        batch = augmented_batch(chosen, columns, rng, device)
        with mixed_precision(device):
            return slice_loss(networks.slices.read(batch.bands), batch)

    # Only a run with the same start, labels and settings resumes from this checkpoint.
    run = hashlib.sha256(f"{start.name} {seed} {steps}".encode())
    for example in examples:
        run.update(example.bands.tobytes() + example.labels.tobytes())
    schedule = Schedule(steps, LEARNING_RATE, checkpoints / f"site-{run.hexdigest()[:12]}.pt")
    optimise(networks.slices.train(), loss_at, schedule, progress)
    return networks.cpu().eval()
