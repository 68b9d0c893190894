"""Simulated photos of teeth, with exact truth."""

from dataclasses import dataclass

import numpy as np

from pipelines.images import Photo
from pipelines.plaque.arrays import Bytes, Mask, Size, percent_of, to_labels
from pipelines.plaque.simulator.anatomy import Anatomy, draw_anatomy
from pipelines.plaque.simulator.deposit import grow_deposit
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.simulator.optics import photograph
from pipelines.plaque.simulator.palette import Camera, mix_palette
from pipelines.plaque.simulator.render import Relief, paint_mouth


@dataclass(frozen=True)
class SimulatedPhoto:
    photo: Photo
    labels: Bytes  # 0 background, 1 clean tooth, 2 plaque
    teeth: Bytes  # a number for each natural tooth, even behind a wire; 0 elsewhere
    gum: Mask

    @property
    def bqi(self) -> float:
        """0 where no natural tooth is in view."""
        return percent_of(self.labels == 2, self.labels > 0) if self.labels.any() else 0.0


def simulate_photo(
    seed: int,
    *,
    coverage_percent: float | None = None,
    size_px: Size = (1280, 720),
    camera: Camera = "pale",
    crowned_share: float = 0.0,
    varied: bool = False,
    tame: bool = False,
) -> SimulatedPhoto:
    """A row of incisors with plaque on `coverage_percent` of their area; by default a moderate amount.

    `crowned_share` of the teeth are artificial. `varied` gives the whole range that the network trains on:
    both jaws, dogs' teeth, any angle, wires, stains, fillings, colour casts and poor light.
    `tame` narrows that range.
    """
    if coverage_percent is not None and not 0 <= coverage_percent <= 100:
        raise ValueError(f"Coverage must be from 0 to 100 percent, not {coverage_percent}.")
    dice = Dice(seed, varied=varied, tame=tame)
    usual_percent = dice.scale(3, 70)
    coverage_percent = usual_percent if coverage_percent is None else coverage_percent
    calculus_share = min(coverage_percent / 10, 1) * dice.between(0, 1)
    anatomy = draw_anatomy(dice, size_px, calculus_share, wide=camera == "white-light" and dice.oddity(0.6))
    return photograph_mouth(dice, anatomy, camera, coverage_percent, crowned_share)


def photograph_mouth(
    dice: Dice,
    anatomy: Anatomy,
    camera: Camera,
    coverage_percent: float,
    crowned_share: float,
    relief: Relief | None = None,
) -> SimulatedPhoto:
    crowns = (dice.rng.random(256) < crowned_share)[anatomy.teeth] & (anatomy.teeth > 0)
    tooth = (anatomy.teeth > 0) & ~crowns & ~anatomy.wire
    plaque, thickness = grow_deposit(dice, anatomy, tooth, coverage_percent)
    palette = mix_palette(dice, camera)
    light = paint_mouth(dice, anatomy, palette, thickness, crowns, relief)
    rgb = photograph(dice, light, fluorescent=palette.fluorescent)
    teeth = np.multiply(anatomy.teeth, ~crowns, dtype=np.uint8)
    return SimulatedPhoto(Photo(rgb), to_labels(tooth, plaque), teeth, anatomy.gum)
