"""The colour of all that surrounds simulated teeth."""

import numpy as np

from pipelines.plaque.arrays import Floats, blend, blur, distance_to, size_of
from pipelines.plaque.simulator.anatomy import Anatomy
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.simulator.palette import Palette


def paint_tissue(dice: Dice, anatomy: Anatomy, palette: Palette) -> Floats:
    size_px, width_px = size_of(anatomy.gum), anatomy.tooth_width_px
    from_teeth = distance_to(anatomy.teeth > 0) / width_px
    gum = palette.gum * (1 - dice.between(0, 0.6) * np.tanh(from_teeth / dice.between(0.4, 1.5)))[..., None]
    around_necks = anatomy.gum | (anatomy.teeth > 0) & (anatomy.along < 0.5)
    tissue = blend(palette.lip * dice.between(0.1, 1), gum, blur(around_necks, 0.03 * width_px))
    tissue = blend(tissue, palette.lip, blur(anatomy.lip, dice.scale(0.01, 0.15) * width_px))
    if dice.oddity(0.25):  # skin, or room light, away from the teeth
        stray = (dice.clouds(size_px, 1.5 * width_px) - 0.3).clip(0, 1) * (4 * from_teeth - 0.6).clip(0, 1)
        warm = np.array([1, dice.between(0.35, 0.85), dice.between(0.15, 0.8)], np.float32)
        tissue = blend(tissue, warm * palette.lip[0] * dice.between(1, 2.2), stray)
    tissue *= (1 + dice.between(0.02, 0.15) * dice.clouds(size_px, width_px))[..., None]
    tissue *= (1 + dice.between(0, 0.06) * dice.clouds(size_px, dice.scale(0.04, 0.2) * width_px))[..., None]
    tissue[..., 1] *= 1 + dice.between(0, 0.15) * dice.clouds(size_px, width_px)
    return tissue if palette.fluorescent else _in_white_light(dice, anatomy, palette, tissue, from_teeth)


def _in_white_light(
    dice: Dice, anatomy: Anatomy, palette: Palette, tissue: Floats, from_teeth: Floats
) -> Floats:
    """White light shows vessels, folds and gloves, and leaves the gaps between the teeth in shadow."""
    size_px, width_px = size_of(anatomy.gum), anatomy.tooth_width_px
    folds = np.abs(dice.clouds(size_px, dice.scale(0.5, 4) * width_px)).clip(0, 1) ** 0.5
    tissue = tissue * (1 + dice.between(0, 0.3) * (folds - 0.6))[..., None]
    tissue[..., 1:] *= 1 + dice.between(0, 0.1) * dice.clouds(size_px, 0.15 * width_px)[..., None]
    if dice.oddity(0.5):
        far = from_teeth + 0.5 * dice.clouds(size_px, 3 * width_px) - dice.between(0.3, 1.5)
        glove = palette.enamel * np.array([1, dice.between(0.85, 1), dice.between(0.95, 1.1)], np.float32)
        creased = 1.05 - dice.between(0.05, 0.35) * (1 - folds)
        tissue = blend(tissue, glove * creased[..., None], (8 * far).clip(0, 1))
    gaps = ~anatomy.gum & ~anatomy.lip & (anatomy.teeth == 0)
    return blend(tissue, tissue * dice.between(0.1, 1), gaps)
