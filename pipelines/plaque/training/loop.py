"""Rebuilds the shipped weights from simulated photos: `python -m pipelines.plaque.network.training`."""

from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import track
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

from pipelines.plaque.arrays import Bytes, Label, distance_to, seams
from pipelines.plaque.network.model import WEIGHTS_PATH, Map, MouthNet, Scene
from pipelines.plaque.simulator import SimulatedPhoto, simulate_photo
from pipelines.plaque.simulator.others import simulate_other_picture
from pipelines.plaque.simulator.palette import Camera

_SIZE_PX = (192, 128)
_BATCH = 16
_UNSCORED = 2  # in a target map, beside 0 and 1
_CAMERA_SHARES: dict[Camera, float] = {"pale": 0.5, "green": 0.26, "neutral": 0.11, "white-light": 0.13}
_FIRST_SEED = 1_000_000  # tests and benchmarks use lower ones


def train(path: Path = WEIGHTS_PATH, *, photos: int = 16_000, steps: int = 17_000, seed: int = 0) -> None:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    examples = [_example(rng) for _ in track(range(photos), "Simulating")]
    network = MouthNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    for _ in track(range(steps), "Training"):
        batch = [_augment(rng, *examples[index]) for index in rng.integers(photos, size=_BATCH)]
        pictures, targets, scenes = (torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            maps, scene_logits = network(pictures.permute(0, 3, 1, 2).float())
        loss = _map_loss(maps.float(), targets.permute(0, 3, 1, 2))
        loss += 0.2 * functional.cross_entropy(scene_logits.float(), scenes, label_smoothing=0.02)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    path.write_bytes(save({name: value.half().contiguous() for name, value in network.state_dict().items()}))


def _example(rng: np.random.Generator) -> tuple[Bytes, Bytes, Scene]:
    seed = _FIRST_SEED + int(rng.integers(2**31))
    if rng.random() < 0.1:
        targets = np.full((*_SIZE_PX[::-1], len(Map)), _UNSCORED, np.uint8)
        targets[..., Map.TOOTH] = 0
        return simulate_other_picture(seed, _SIZE_PX), targets, Scene.OTHER
    camera: Camera = rng.choice(np.array(list(_CAMERA_SHARES)), p=list(_CAMERA_SHARES.values()))
    coverages = [0, rng.uniform(0, 15), rng.uniform(0, 50), min(rng.uniform(40, 110), 100)]
    simulated = simulate_photo(
        seed,
        coverage_percent=rng.choice(coverages, p=[0.18, 0.32, 0.28, 0.22]),
        size_px=_SIZE_PX,
        camera=camera,
        crowned_share=rng.choice([0, 0.3, 1], p=[0.87, 0.07, 0.06]) * (camera != "white-light"),
        varied=True,
    )
    scene = Scene.WHITE_LIGHT if camera == "white-light" else Scene.FLUORESCENCE
    return simulated.photo.rgb, _targets(simulated, scene), scene


def _targets(simulated: SimulatedPhoto, scene: Scene) -> Bytes:
    tooth = simulated.labels > 0
    inward_px = distance_to(seams(simulated.teeth))
    margin_px = max(0.15 * inward_px[tooth].max(initial=0), 1)
    beside = ~tooth & (inward_px < 4 * margin_px)
    scored = tooth & (scene == Scene.FLUORESCENCE)
    maps = {
        Map.TOOTH: tooth,
        Map.CORE: (simulated.teeth > 0) & (inward_px >= margin_px),
        Map.PLAQUE: np.where(scored, simulated.labels == Label.PLAQUE, _UNSCORED),
        Map.GUM: np.where(beside, simulated.gum, _UNSCORED),
    }
    return np.stack([maps[channel] for channel in Map], axis=-1).astype(np.uint8)


def _augment(rng: np.random.Generator, rgb: Bytes, targets: Bytes, scene: Scene) -> tuple[Bytes, Bytes, int]:
    """Mirror, and change the white balance and the tone curve."""
    levels = np.linspace(0, 1, 256)[:, None, None] ** np.exp(rng.normal(0, 0.12))
    curves = (255 * levels * np.exp(rng.normal(0, 0.025, 3))).clip(0, 255).astype(np.uint8)
    rgb = np.asarray(cv2.LUT(rgb, curves))
    for axis in np.flatnonzero(rng.random(2) < 0.5).tolist():
        rgb, targets = np.asarray(cv2.flip(rgb, axis)), np.asarray(cv2.flip(targets, axis))
    return rgb, targets, int(scene)


def _map_loss(maps: Tensor, targets: Tensor) -> Tensor:
    # The thin strip between two cores is all that parts touching teeth, so it weighs more.
    weights = (targets != _UNSCORED).float()
    weights[:, Map.CORE] += 2 * (targets[:, Map.TOOTH] > targets[:, Map.CORE])
    return len(Map) * functional.binary_cross_entropy_with_logits(maps, (targets == 1).float(), weights)


if __name__ == "__main__":
    train()
