"""Puts the teeth, the soft tissue, a wire and the glints together."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipelines.plaque.arrays import Floats, Mask, blend, blur, size_of
from pipelines.plaque.simulator.anatomy import Anatomy
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.simulator.palette import Palette
from pipelines.plaque.simulator.teeth import paint_teeth
from pipelines.plaque.simulator.tissue import paint_tissue


@dataclass(frozen=True)
class Relief:
    """The detail of a real mouth, to lay over drawn colours."""

    shading: Floats  # (rows, columns, 3): factors about 1
    tooth: Floats  # an opacity, which follows the real edges
    glints: Floats  # an opacity


def paint_mouth(
    dice: Dice, anatomy: Anatomy, palette: Palette, thickness: Floats, crowns: Mask, relief: Relief | None
) -> Floats:
    """The light that leaves the mouth: (rows, columns, 3), where enamel's green is about 1."""
    clean, coated = paint_teeth(
        dice, anatomy, palette, thickness, crowns, shaded=not relief or dice.variant(0.25)
    )
    tissue = paint_tissue(dice, anatomy, palette)
    edges = relief.tooth if relief else None
    if dice.oddity(0.2):  # plaque ends at the gum, so the enamel beneath the gum makes a clean halo
        light = _set_in_gum(dice, anatomy, palette, clean, tissue, np.zeros_like(thickness), edges)
        light = blend(light, coated, (5 * thickness).clip(0, 1))
    else:
        light = _set_in_gum(dice, anatomy, palette, coated, tissue, thickness, edges)
    if relief:
        light = light * relief.shading ** (1 - blur(thickness, 1)[..., None])
    if palette.fluorescent and dice.variant(0.5):  # a thick deposit glows, which blurs its outline
        glow = blur(thickness**2, dice.scale(0.02, 0.15) * anatomy.tooth_width_px)
        light = blend(
            light,
            palette.plaque,
            (dice.between(0.3, 1.2) * glow * (1 - thickness)).clip(0, 1) * (anatomy.teeth == 0),
        )
    if anatomy.wire.any():
        light = _add_wire(dice, anatomy, palette, light)
    if palette.is_green and dice.variant(0.6):
        light = _dimly_lit(dice, light)
    elif palette.fluorescent and dice.oddity(0.3):
        light = light + _room_light(dice, anatomy, palette)
    if palette.fluorescent and dice.oddity(0.2):  # a filter that blocks all of the lamp's light
        return light
    if relief and (not palette.fluorescent or dice.variant(0.8)):
        light = _glinting(dice, light, palette, relief.glints)
        if dice.variant(0.6):
            return light
    return _glinting(dice, light, palette, _glints(dice, anatomy, most=40 if palette.fluorescent else 160))


def _glinting(dice: Dice, light: Floats, palette: Palette, opacity: Floats) -> Floats:
    if dice.variant(0.5):  # added to bright enamel, even a violet glint is nearly white
        return np.asarray(light + 0.5 * opacity[..., None] * palette.glint, np.float32)
    return blend(light, palette.glint, opacity)


def _set_in_gum(
    dice: Dice,
    anatomy: Anatomy,
    palette: Palette,
    teeth: Floats,
    tissue: Floats,
    thickness: Floats,
    edges: Floats | None,
) -> Floats:
    width_px, present = anatomy.tooth_width_px, (anatomy.teeth > 0)[..., None]
    if palette.fluorescent:  # blood absorbs green, so light that spreads into the gum turns redder
        tint = dice.between(0, 0.5) * np.array(
            [1, dice.between(0.45, 1.1), dice.between(0.3, 0.9)], np.float32
        )
        tissue = tissue + tint * blur(teeth * present, dice.scale(0.04, 0.3) * width_px)
    reach_px = max(0.04 * width_px, 1)
    spread = blur(teeth * present, reach_px) / (blur(present[..., 0], reach_px)[..., None] + 1e-3)
    # The gum's thin edge lets the tooth show through: this is the red rim that is not plaque.
    sharp, soft = (
        blur(present[..., 0], dice.scale(*range_) * width_px) for range_ in ((0.004, 0.025), (0.015, 0.09))
    )
    if edges is not None:
        sharp, soft = edges, soft if dice.variant(0.4) else edges
    at_gum = (3 * blur(anatomy.gum, 0.06 * width_px)).clip(0, 1)
    bare = (1 - 3 * blur(thickness, 0.05 * width_px)).clip(0)
    return blend(tissue, np.where(present, teeth, spread), sharp + (soft - sharp) * at_gum * bare)


def _dimly_lit(dice: Dice, light: Floats) -> Floats:
    """The lamp fades toward the sides and the room's light does not, so the side teeth turn olive."""
    size_px = size_of(light)
    x = np.linspace(-1, 1, size_px[0], dtype=np.float32)
    lamp = np.exp(-dice.between(0, 1.2) * (x - dice.between(-0.4, 0.4)) ** 2)[:, None]
    room = dice.between(0.05, 0.4) * (
        1 + dice.between(-0.6, 0.6) * x + 0.2 * dice.clouds(size_px, size_px[0] / 3)
    )
    lit = light * lamp + room.clip(0)[..., None] * np.array([1, dice.between(0.3, 0.9), 0], np.float32)
    lit[..., 0] -= dice.between(0, 0.3) * lit[..., 1]  # a camera's colour matrix takes green from red
    return np.asarray(lit, np.float32)


def _room_light(dice: Dice, anatomy: Anatomy, palette: Palette) -> Floats:
    """It is warm behind any filter, and turns teeth yellowish wherever their own glow is dim."""
    size_px = size_of(anatomy.teeth)
    colour = np.array([1, dice.between(0.3, 0.9), dice.between(0.2, 0.7) * palette.enamel[2]], np.float32)
    reach = (1 + dice.between(0, 0.6) * dice.clouds(size_px, size_px[0] / dice.between(1, 3))).clip(0)
    reflected = 1 - dice.between(0, 0.6) * blur(anatomy.teeth == 0, 1)
    most = 0.4 if palette.is_green else 0.2
    return np.asarray(dice.between(0, most) * (reach * reflected)[..., None] * colour, np.float32)


def _add_wire(dice: Dice, anatomy: Anatomy, palette: Palette, light: Floats) -> Floats:
    """A twisted wire, in places under the composite that bonds it."""
    size_px, width_px = size_of(anatomy.wire), anatomy.tooth_width_px
    twist = dice.between(0.25, 0.55) + 0.15 * dice.clouds(size_px, 0.04 * width_px)
    metal = twist.clip(0.05)[..., None] * (palette.crown + palette.enamel * 0.6)
    bare = (dice.between(0.3, 1.5) + 0.4 * dice.clouds(size_px, 0.4 * width_px)).clip(0.2, 1)
    composite = blur(anatomy.wire & (anatomy.teeth > 0), 0.12 * width_px) * dice.between(-0.8, 1)
    light = light * (1 + composite[..., None])
    return blend(light, metal, blur(anatomy.wire * bare, dice.scale(0.005, 0.03) * width_px))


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
