"""Paints a simulated mouth, and photographs it."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pipelines.plaque.arrays import Bytes, Floats, Mask, blur, distance_to, seams, size_of
from pipelines.plaque.simulator.anatomy import Anatomy
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.simulator.palette import Palette


def paint_mouth(dice: Dice, anatomy: Anatomy, palette: Palette, thickness: Floats, crowns: Mask) -> Floats:
    """The light that leaves the mouth: (rows, columns, 3), where enamel's green is about 1."""
    width_px = anatomy.tooth_width_px
    teeth = _teeth(dice, anatomy, palette, thickness)
    if crowns.any():
        teeth = _blend(teeth, _crowns(dice, anatomy, palette), crowns.astype(np.float32))
    present = anatomy.teeth > 0
    reach_px = max(0.04 * width_px, 1)
    spread = blur(teeth * present[..., None], reach_px) / (blur(present, reach_px)[..., None] + 1e-3)
    teeth = np.where(present[..., None], teeth, spread)  # a soft outline fades from its own colour
    cover = blur(present, dice.scale(0.004, 0.025) * width_px)
    # The gum's thin edge lets the tooth show through: this is the red rim that is not plaque.
    through = blur(present, dice.scale(0.015, 0.09) * width_px)
    near_gum = blur(anatomy.gum, 0.06 * width_px) * (1 - blur(thickness, 0.05 * width_px) * 3).clip(0)
    cover += (through - cover) * (3 * near_gum).clip(0, 1)
    tissue = _soft_tissue(dice, anatomy, palette)
    if palette.fluorescent:
        source = palette.enamel if dice.oddity(0.5) else teeth  # the tooth is clean beneath the gum
        glow = blur(source * (present & ~crowns)[..., None], dice.scale(0.04, 0.3) * width_px)
        tissue += glow * _glow_tint(dice)
    else:
        tissue = _lit_from_outside(dice, anatomy, palette, tissue)
    light = _blend(tissue, teeth, cover)
    if anatomy.wire.any():
        twist = dice.between(0.25, 0.55) + 0.15 * dice.clouds(size_of(present), 0.04 * width_px)
        metal = twist.clip(0.05)[..., None] * (palette.crown + palette.enamel * 0.6)
        bare = (dice.between(0.6, 1.5) + 0.4 * dice.clouds(size_of(present), 0.4 * width_px)).clip(0.35, 1)
        light = _blend(light, metal, blur(anatomy.wire * bare, 0.01 * width_px))
    return _blend(light, palette.glint, _glints(dice, anatomy, 40 if palette.fluorescent else 160))


def photograph(dice: Dice, light: Floats, *, fluorescent: bool) -> Bytes:
    """Uneven lighting, flare, defocus, exposure and noise."""
    size_px, long_px = size_of(light), max(light.shape)
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in light.shape[:2])
    radius_squared = (x - dice.between(-0.3, 0.3)) ** 2 + (y[:, None] - dice.between(-0.3, 0.3)) ** 2 / 2
    falloff = dice.between(0.4, 1.2) if dice.oddity(0.2) else dice.between(0, 0.35)
    lighting = np.exp(-falloff * radius_squared + dice.between(0, 0.1) * dice.clouds(size_px, long_px / 2))
    gamma = dice.between(1, 2.4)  # a lens mixes light, not sRGB values, so bright teeth seem to swell
    linear = (light * lighting[..., None]).clip(1e-3) ** gamma
    flare = dice.scale(0.01, 0.25) if fluorescent else dice.scale(0.002, 0.05)
    defocus_px = dice.scale(0.0006, 0.008 if fluorescent else 0.003) * long_px
    light = np.power((1 - flare) * blur(linear, defocus_px) + flare * blur(linear, long_px / 8), 1 / gamma)
    peak = dice.between(70, 200) if dice.oddity(0.3) else dice.between(180, 270)
    levels = light * np.float32(peak / max(float(light[::4, ::4].max()), 0.6))
    levels += dice.scale(0.4, 3) * dice.rng.standard_normal(levels.shape, np.float32)
    return levels.clip(0, 255).astype(np.uint8)


def _blend(under: Floats, over: ArrayLike, opacity: Floats) -> Floats:
    return np.asarray(under + (np.asarray(over, np.float32) - under) * opacity[..., None], np.float32)


def _teeth(dice: Dice, anatomy: Anatomy, palette: Palette, thickness: Floats) -> Floats:
    ids, size_px, width_px = anatomy.teeth, size_of(anatomy.teeth), anatomy.tooth_width_px
    inward = distance_to(seams(ids)) / width_px
    each = np.exp(dice.rng.normal(0, dice.between(0.02, 0.14), 256)).astype(np.float32)
    seam = dice.between(-0.12 if palette.fluorescent else 0.15, 0.4) * (
        1 + 0.6 * dice.clouds(size_px, 0.6 * width_px)
    )
    if dice.oddity(0.25):  # light spreads inside enamel, and can leave only the outline to part two teeth
        seam *= 0.15
    shade = (
        each[ids]
        * (1 - dice.scale(0.03, 0.45) * np.exp(-inward / dice.between(0.08, 0.25)))
        * (1 - seam * np.exp(-inward / dice.between(0.01, 0.035)))
        * (1 + dice.between(-0.25, 0.2) * (anatomy.along - 0.5))
        * (1 + dice.between(-0.15, 0.12) * np.exp(-(((anatomy.along - dice.between(0.8, 0.95)) / 0.05) ** 2)))
        * (1 + dice.between(0.005, 0.06) * dice.clouds(size_px, dice.scale(0.15, 0.6) * width_px))
    )
    enamel = np.broadcast_to(palette.enamel, (*ids.shape, 3)).copy()
    enamel[..., 0] += dice.between(0, 0.055) * dice.clouds(size_px, 1.5 * width_px)
    enamel[..., 2] *= 1 + dice.between(-0.1, 0.2) * (anatomy.along - 0.5)
    colour = _blend(enamel, palette.plaque, thickness)
    # Thin plaque adds red before it hides much green, and so looks orange.
    colour[..., 0] += dice.between(0, 0.7) * palette.plaque[0] * thickness * (1 - thickness)
    if dice.oddity(0.25):
        specks = dice.clouds(size_px, dice.scale(0.02, 0.1) * width_px) + dice.clouds(size_px, 0.5 * width_px)
        stain = (specks - dice.between(0, 2)).clip(0, 1) * (inward > 0.04) * dice.between(0.2, 1)
        brown = np.array([dice.between(0.3, 0.5), 0.22, 0.14], np.float32) * dice.between(0.6, 1.3)
        colour = _blend(colour, colour * brown, stain)
    if dice.oddity(0.12):
        filling = (4 * (dice.clouds(size_px, 0.5 * width_px) - 1)).clip(0, 1) * (thickness < 0.2)
        colour = _blend(colour, palette.enamel * dice.between(0.75, 1.45), filling)
    return np.asarray(colour * shade[..., None], np.float32)


def _crowns(dice: Dice, anatomy: Anatomy, palette: Palette) -> Floats:
    """Porcelain and metal, which do not fluoresce."""
    sheen = dice.clouds(size_of(anatomy.teeth), dice.scale(0.1, 0.5) * anatomy.tooth_width_px)
    metal = (0.12 * np.exp(sheen)).clip(0, 1)[..., None] * (palette.glint + palette.crown) / 2
    porcelain = palette.crown * (1 + 0.05 * sheen[..., None])
    return _blend(porcelain, metal, (anatomy.along < dice.between(-0.5, 1.3)).astype(np.float32))


def _soft_tissue(dice: Dice, anatomy: Anatomy, palette: Palette) -> Floats:
    size_px, width_px = size_of(anatomy.gum), anatomy.tooth_width_px
    from_teeth = distance_to(anatomy.teeth > 0) / width_px
    gum = palette.gum * (1 - dice.between(0, 0.6) * np.tanh(from_teeth / dice.between(0.4, 1.5)))[..., None]
    tissue = _blend(
        palette.lip * dice.between(0.1, 1),
        gum,
        blur(anatomy.gum | (anatomy.teeth > 0) & (anatomy.along < 0.5), 0.03 * width_px),
    )
    tissue = _blend(tissue, palette.lip, blur(anatomy.lip, dice.scale(0.01, 0.15) * width_px))
    if dice.oddity(0.25):  # skin, a retractor or stray room light, away from the teeth
        stray = (dice.clouds(size_px, 1.5 * width_px) - 0.3).clip(0, 1) * (4 * from_teeth - 0.6).clip(0, 1)
        warm = np.array([1, dice.between(0.35, 0.85), dice.between(0.15, 0.8)], np.float32)
        tissue = _blend(tissue, warm * palette.lip[0] * dice.between(1, 2.2), stray)
    tissue *= (1 + dice.between(0.02, 0.15) * dice.clouds(size_px, width_px))[..., None]
    tissue *= (1 + dice.between(0, 0.06) * dice.clouds(size_px, dice.scale(0.04, 0.2) * width_px))[..., None]
    tissue[..., 1] *= 1 + dice.between(0, 0.15) * dice.clouds(size_px, width_px)
    return tissue


def _lit_from_outside(dice: Dice, anatomy: Anatomy, palette: Palette, tissue: Floats) -> Floats:
    """White light shows vessels and folds, and leaves the gaps between the teeth in shadow."""
    size_px, width_px = size_of(anatomy.gum), anatomy.tooth_width_px
    folds = np.abs(dice.clouds(size_px, dice.scale(0.3, 1.5) * width_px)).clip(0, 1) ** 0.5
    tissue = tissue * (1 + dice.between(0, 0.35) * (folds - 0.6))[..., None]
    tissue[..., 1:] *= 1 + dice.between(0, 0.1) * dice.clouds(size_px, 0.15 * width_px)[..., None]
    if dice.oddity(0.5):  # gloves or retractors
        far = distance_to(anatomy.teeth > 0) / width_px + 0.4 * dice.clouds(size_px, 3 * width_px)
        glove = palette.enamel * np.array([1, dice.between(0.85, 1), dice.between(0.95, 1.1)], np.float32)
        held = (8 * (far - dice.between(0.3, 1.5))).clip(0, 1)
        tissue = _blend(tissue, glove * (0.65 + 0.35 * folds)[..., None], held)
    gaps = ~anatomy.gum & ~anatomy.lip & (anatomy.teeth == 0)
    return _blend(tissue, tissue * dice.between(0.1, 1), gaps.astype(np.float32))


def _glow_tint(dice: Dice) -> Floats:
    """Blood absorbs green, so light that spreads from a tooth into the gum turns red."""
    return dice.between(0, 0.5) * np.array([1, dice.between(0.45, 1.1), dice.between(0.3, 0.9)], np.float32)


def _glints(dice: Dice, anatomy: Anatomy, most: int) -> Floats:
    """Reflections of the lamp: short streaks, mostly on wet gum."""
    (columns, rows), width_px = size_of(anatomy.teeth), anatomy.tooth_width_px
    canvas = np.zeros((rows, columns), np.uint8)
    for _ in range(int(dice.between(0, most))):
        x, y = dice.rng.integers((columns, rows))
        if anatomy.teeth[y, x] and not dice.oddity(0.4):
            continue
        steps = dice.rng.normal(dice.rng.normal(0, (0.015, 0.006)), 0.012, (int(dice.scale(2, 14)), 2))
        streak = (np.cumsum(steps, axis=0) * width_px + (x, y)).astype(np.int32)
        thickness_px = max(round(dice.scale(0.005, 0.03) * width_px), 1)
        cv2.polylines(canvas, [streak], False, (dice.between(30, 220),), thickness_px)
    return blur(canvas / 255, 0.006 * width_px)
