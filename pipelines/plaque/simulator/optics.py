"""The simulated camera: uneven lighting, flare, defocus, exposure and noise."""

import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, blur, size_of
from pipelines.plaque.simulator.dice import Dice


def photograph(dice: Dice, light: Floats, *, fluorescent: bool) -> Bytes:
    long_px = max(light.shape)
    gamma = dice.between(1, 2.4)  # a lens mixes light, not sRGB values, so bright teeth seem to swell
    linear = _unevenly_lit(dice, light).clip(1e-3) ** gamma
    flare = dice.scale(0.01, 0.25) if fluorescent else dice.scale(0.002, 0.08)
    defocus_px = dice.scale(0.0006, 0.009 if fluorescent else 0.004) * long_px
    if dice.variant(0.45):
        defocus_px = 0.0006 * long_px
    light = np.power((1 - flare) * blur(linear, defocus_px) + flare * blur(linear, long_px / 8), 1 / gamma)
    peak = dice.between(70, 200) if dice.oddity(0.3) else dice.between(180, 270)
    metered = light[::4, ::4].max()
    if dice.variant(0.6):  # automatic exposure goes by the teeth, not by a glint
        metered = 1.1 * np.percentile(light[::4, ::4, :2].max(axis=-1), 95)
    levels = light * np.float32(peak / max(float(metered), 0.6))
    levels += dice.scale(0.4, 3) * dice.rng.standard_normal(levels.shape, np.float32)
    return levels.clip(0, 255).astype(np.uint8)


def _unevenly_lit(dice: Dice, light: Floats) -> Floats:
    size_px, long_px = size_of(light), max(light.shape)
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in light.shape[:2])
    radius_squared = (x - dice.between(-0.3, 0.3)) ** 2 + (y[:, None] - dice.between(-0.3, 0.3)) ** 2 / 2
    falloff = dice.scale(0.4, 1.8) if dice.oddity(0.25) else dice.between(0, 0.35)
    lighting = np.exp(-falloff * radius_squared + dice.between(0, 0.1) * dice.clouds(size_px, long_px / 2))
    lit: Floats = light * lighting[..., None]
    if dice.oddity(0.3):  # room light from one side, which the filter passes as red
        lit[..., 0] += dice.between(-0.15, 0.15) * x * (0.3 + 0.7 * light[..., 1])
    return lit
