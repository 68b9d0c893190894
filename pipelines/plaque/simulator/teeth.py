"""The colour of simulated teeth: enamel, plaque, stain, fillings and crowns."""

import numpy as np

from pipelines.plaque.arrays import Floats, Mask, blend, distance_to, seams, size_of
from pipelines.plaque.simulator.anatomy import Anatomy
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.simulator.palette import Palette


def paint_teeth(
    dice: Dice, anatomy: Anatomy, palette: Palette, thickness: Floats, crowns: Mask, *, shaded: bool
) -> tuple[Floats, Floats]:
    """Their colour without the plaque, and with it."""
    enamel = _enamel(dice, anatomy, palette)
    coated = blend(enamel, palette.plaque, thickness)
    # Thin plaque adds red before it hides much green, and so looks orange.
    coated[..., 0] += dice.between(0, 0.7) * palette.plaque[0] * thickness * (1 - thickness)
    if dice.variant(0.6):  # and it absorbs blue first
        coated[..., 2] *= 1 - dice.between(0.5, 1.6) * thickness * (1 - thickness)
    if crowns.any():
        artificial = _crowns(dice, anatomy, palette)
        enamel, coated = blend(enamel, artificial, crowns), blend(coated, artificial, crowns)
    shade = _shade(dice, anatomy, palette)[..., None] if shaded else np.float32(1)
    return enamel * shade, coated * shade


def _enamel(dice: Dice, anatomy: Anatomy, palette: Palette) -> Floats:
    size_px, width_px = size_of(anatomy.teeth), anatomy.tooth_width_px
    enamel = np.tile(palette.enamel, (*anatomy.teeth.shape, 1))
    enamel[..., 0] += dice.between(0, 0.055) * dice.clouds(size_px, 1.5 * width_px)
    enamel[..., 2] *= 1 + dice.between(-0.1, 0.2) * (anatomy.along - 0.5)
    if dice.variant(0.35):  # thin enamel and bare root are darker and yellower
        neck = (dice.between(0.1, 0.7) - anatomy.along + 0.15 * dice.clouds(size_px, 0.6 * width_px)) * 4
        tan = np.array([0.9, dice.between(0.8, 0.88), dice.between(0.6, 0.8)], np.float32)
        enamel = blend(enamel, enamel * tan, neck.clip(0, 1) * dice.between(0.3, 1))
    if dice.oddity(0.3):  # brown stain: redder than enamel too, but by being darker
        specks = dice.between(0.2, 1) * dice.clouds(size_px, dice.scale(0.02, 0.1) * width_px)
        stain = (specks + dice.clouds(size_px, 0.5 * width_px) - dice.between(-0.3, 1.5)).clip(0, 1)
        brown = np.array([dice.between(0.3, 0.5), 0.24, 0.14], np.float32) * dice.between(0.6, 1.3)
        enamel = blend(enamel, enamel * brown, stain * dice.between(0.2, 1))
    if dice.oddity(0.12):
        filling = (4 * (dice.clouds(size_px, 0.5 * width_px) - 1)).clip(0, 1)
        enamel = blend(enamel, palette.enamel * dice.between(0.75, 1.45), filling)
    return enamel


def _shade(dice: Dice, anatomy: Anatomy, palette: Palette) -> Floats:
    size_px, width_px = size_of(anatomy.teeth), anatomy.tooth_width_px
    inward = distance_to(seams(anatomy.teeth)) / width_px
    seam = dice.between(-0.12 if palette.fluorescent else 0.15, 0.4)
    if dice.oddity(0.25):  # light spreads inside enamel, and can leave only the outline to part two teeth
        seam *= 0.15
    patchy = 1 + 0.6 * dice.clouds(size_px, 0.6 * width_px)
    biting_edge = np.exp(-(((anatomy.along - dice.between(0.8, 0.95)) / 0.05) ** 2))
    factors = (
        np.exp(dice.rng.normal(0, dice.between(0.02, 0.14), 256))[anatomy.teeth],
        1 - dice.scale(0.03, 0.45) * np.exp(-inward / dice.between(0.08, 0.25)),
        1 - seam * patchy * np.exp(-inward / dice.between(0.01, 0.035)),
        1 + dice.between(-0.25, 0.2) * (anatomy.along - 0.5),
        1 + dice.between(-0.15, 0.12) * biting_edge,
        1 + dice.between(0.005, 0.06) * dice.clouds(size_px, dice.scale(0.15, 0.6) * width_px),
    )
    return np.asarray(np.prod(factors, axis=0), np.float32)


def _crowns(dice: Dice, anatomy: Anatomy, palette: Palette) -> Floats:
    """Porcelain and metal, which do not fluoresce."""
    sheen = dice.clouds(size_of(anatomy.teeth), dice.scale(0.1, 0.5) * anatomy.tooth_width_px)
    metal = (0.12 * np.exp(sheen)).clip(0, 1)[..., None] * (palette.glint + palette.crown) / 2
    porcelain = palette.crown * (1 + 0.05 * sheen[..., None])
    return blend(porcelain, metal, anatomy.along < dice.between(-0.5, 1.3))
