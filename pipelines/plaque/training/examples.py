"""Makes the network's examples: a picture, its target maps and its kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pipelines.plaque.arrays import Bytes, Label, Mask, Size, distance_to, seams
from pipelines.plaque.segment.network.outputs import Map, Scene
from pipelines.plaque.simulator import SimulatedPhoto, photograph_mouth, simulate_photo
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.simulator.others import simulate_other_picture
from pipelines.plaque.simulator.palette import Camera
from pipelines.plaque.training.mouths import Mouth
from pipelines.plaque.training.relighting import anatomy_of, relief_of, view_of

UNSCORED = 2  # in a target map, beside 0 and 1
_SHARES = {"as taken": 0.26, "relit": 0.44, "simulated": 0.26, "other": 0.04}
_CAMERA_SHARES: dict[Camera, float] = {"pale": 0.5, "green": 0.26, "neutral": 0.09, "white-light": 0.15}
_FIRST_SEED = 1_000_000  # tests and benchmarks use lower ones


@dataclass(frozen=True)
class Example:
    rgb: Bytes
    targets: Bytes  # (rows, columns, a channel for each `Map`)
    scene: Scene


def make_example(rng: np.random.Generator, mouths: Sequence[Mouth], size_px: Size) -> Example:
    seed = _FIRST_SEED + int(rng.integers(2**31))
    kind = rng.choice(list(_SHARES), p=list(_SHARES.values()))
    if kind == "other":
        nothing = np.zeros(size_px[::-1], np.uint8)
        return Example(simulate_other_picture(seed, size_px), _targets(nothing, nothing > 0), Scene.OTHER)
    camera: Camera = rng.choice(np.array(list(_CAMERA_SHARES)), p=list(_CAMERA_SHARES.values()))
    scene = Scene.WHITE_LIGHT if camera == "white-light" else Scene.FLUORESCENCE
    coverages = [0, rng.uniform(0, 15), rng.uniform(0, 50), min(rng.uniform(40, 110), 100)]
    coverage_percent = rng.choice(coverages, p=[0.33, 0.27, 0.3, 0.1])
    crowned_share = rng.choice([0, 0.3, 1], p=[0.87, 0.07, 0.06]) * (camera != "white-light")
    is_tame = rng.random() < 0.5
    if kind == "simulated":
        drawn = simulate_photo(
            seed,
            coverage_percent=coverage_percent,
            size_px=size_px,
            camera=camera,
            crowned_share=crowned_share,
            varied=True,
            tame=is_tame,
        )
        return _example(drawn, scene, drawn.gum)
    dice = Dice(seed, varied=True)
    mouth = view_of(
        dice, mouths[int(rng.integers(len(mouths)))], size_px, 0.3 if kind == "as taken" else 0.45
    )
    if kind == "as taken" or not mouth.teeth.any():
        return Example(mouth.rgb, _targets(mouth.teeth, mouth.teeth > 0), Scene.WHITE_LIGHT)
    dice = Dice(seed + 1, varied=True, tame=is_tame)
    anatomy = anatomy_of(dice, mouth, min(coverage_percent / 10, 1) * dice.between(0, 1))
    relit = photograph_mouth(
        dice, anatomy, camera, coverage_percent, crowned_share, relief_of(dice, mouth, anatomy)
    )
    return _example(relit, scene, None)


def _example(drawn: SimulatedPhoto, scene: Scene, gum: Mask | None) -> Example:
    plaque = drawn.labels == Label.PLAQUE if scene == Scene.FLUORESCENCE else None
    return Example(drawn.photo.rgb, _targets(drawn.teeth, drawn.labels > 0, plaque, gum), scene)


def _targets(teeth: Bytes, tooth: Mask, plaque: Mask | None = None, gum: Mask | None = None) -> Bytes:
    """`teeth` run on behind a wire, and `tooth` does not."""
    inward_px = distance_to(seams(teeth))
    radii_px = np.zeros(256, np.float32)
    for number, window in enumerate(ndimage.find_objects(teeth), 1):
        if window:
            radii_px[number] = inward_px[window][teeth[window] == number].max()
    targets = np.full((*teeth.shape, len(Map)), UNSCORED, np.uint8)
    targets[..., Map.TOOTH] = tooth
    targets[..., Map.CORE] = (teeth > 0) & (inward_px >= np.maximum(0.18 * radii_px, 1)[teeth])
    if plaque is not None:
        targets[tooth, Map.PLAQUE] = plaque[tooth]
    if gum is not None:
        beside = ~tooth & (inward_px < max(0.6 * radii_px.max(), 4))
        targets[beside, Map.GUM] = gum[beside]
    return targets
