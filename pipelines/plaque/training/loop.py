"""Trains the network."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import track
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional

from pipelines.plaque.arrays import Bytes, Floats, Size
from pipelines.plaque.segment.network.model import MouthNet
from pipelines.plaque.segment.network.outputs import Map
from pipelines.plaque.segment.network.standard_look import standardise
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.training.examples import UNSCORED, Example, make_example
from pipelines.plaque.training.mouths import Mouth
from pipelines.plaque.training.variation import vary

STEPS = 11_000
_SIZE_PX: Size = (256, 160)
_BATCH = 12
_NEW_PER_STEP = 3  # an example costs half as much to make as to learn from, so each is shown about 4 times
_KEPT_EXAMPLES = 6_000
_STEPS_PER_CHECKPOINT = 500


def train(mouths: Sequence[Mouth], encoder: Path, out: Path, steps: int = STEPS, seed: int = 0) -> None:
    """`encoder` holds the weights of ResNet-18. A run that was broken off goes on from its checkpoint."""
    torch.manual_seed(seed)
    network = _pretrained(encoder)
    ours = [each for name, each in network.named_parameters() if not name.startswith("encoder.")]
    theirs = [each for each in network.encoder.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW([{"params": ours}, {"params": theirs}], weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [3e-3, 1e-3], total_steps=steps, pct_start=0.08)
    checkpoint = out.with_suffix(".checkpoint")
    parts: list[Any] = [network, optimiser, schedule]
    if checkpoint.exists():
        for part, state in zip(parts, torch.load(checkpoint), strict=True):
            part.load_state_dict(state)
    batches = _batches(np.random.default_rng([seed, schedule.last_epoch]), mouths)
    for step in track(range(schedule.last_epoch + 1, steps + 1), "Training"):
        photos, looks, targets, scenes = next(batches)
        with torch.autocast("cpu", torch.bfloat16):
            maps, scene_logits = network(photos.permute(0, 3, 1, 2), looks)
        loss = _map_loss(maps.float(), targets.permute(0, 3, 1, 2))
        both = scenes[:, None].expand(-1, 2)
        loss += 0.5 * functional.cross_entropy(scene_logits.float(), both, label_smoothing=0.01)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % _STEPS_PER_CHECKPOINT == 0:
            torch.save([part.state_dict() for part in parts], checkpoint)
    out.write_bytes(save({name: value.half().contiguous() for name, value in network.state_dict().items()}))
    checkpoint.unlink(missing_ok=True)


def _pretrained(encoder: Path) -> MouthNet:
    network, published = MouthNet(), load_file(encoder)
    network.encoder.load_state_dict({name: published[name] for name in network.encoder.state_dict()})
    # The first stage finds edges and colours as well as it ever will, and is the dearest to train.
    for part in (network.encoder.conv1, network.encoder.bn1, network.encoder.layer1):
        part.requires_grad_(False).eval()
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def _batches(rng: np.random.Generator, mouths: Sequence[Mouth]) -> Iterator[list[Tensor]]:
    kept: deque[Example] = deque(maxlen=_KEPT_EXAMPLES)
    dice = Dice(int(rng.integers(2**31)), varied=True)
    while True:
        kept.extend(make_example(rng, mouths, _SIZE_PX) for _ in range(_NEW_PER_STEP))
        shown = [vary(dice, kept[index]) for index in rng.integers(len(kept), size=_BATCH)]
        rows = map(_row, shown)
        yield [torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)]


def _row(example: Example) -> tuple[Floats, Floats, Bytes, int]:
    photo, look = standardise(example.rgb)
    return photo, look.values(), example.targets, int(example.scene)


def _map_loss(maps: Tensor, targets: Tensor) -> Tensor:
    weights = (targets != UNSCORED).float()
    # The thin strip between two cores is all that parts touching teeth, so it weighs more.
    weights[:, Map.CORE] += 2 * (targets[:, Map.TOOTH] > targets[:, Map.CORE])
    weights[:, Map.PLAQUE] *= 3  # it is scored on few pixels
    return len(Map) * functional.binary_cross_entropy_with_logits(maps, (targets == 1).float(), weights)
