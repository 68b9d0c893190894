"""The colours that each kind of camera gives the tissues, as sRGB from 0 to 1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pipelines.plaque.arrays import Floats
from pipelines.plaque.simulator.dice import Dice

# "pale" and "neutral" filters pass some blue; a "green" one passes none, and leaves the gums nearly black.
Camera = Literal["pale", "green", "neutral", "white-light"]


@dataclass(frozen=True)
class Palette:
    enamel: Floats
    plaque: Floats  # where it is thick
    gum: Floats
    lip: Floats
    crown: Floats
    glint: Floats
    fluorescent: bool = True
    is_green: bool = False


def mix_palette(dice: Dice, camera: Camera) -> Palette:
    if camera == "white-light":
        return _white_light(dice)
    if camera == "green":
        enamel = _colour(max(dice.between(-0.1, 0.65), 0), 1, max(dice.between(-0.25, 0.5), 0))
        if dice.oddity(0.12):
            enamel[0] = dice.between(0.5, 0.95)
        elif dice.variant(0.6):
            enamel[[0, 2]] *= 0.3
        gum = dice.scale(0.04, 0.4) * _colour(dice.between(0.5, 1.2), dice.between(0.4, 1), enamel[2])
        red = max(dice.between(0.4, 1.2), gum[0] + 0.25)
        plaque = red * _colour(1, dice.between(0.15, 0.7), 0.3 * enamel[2])
        plaque[1] /= max(enamel[0] / 0.6, 1) ** 2  # or it would be the colour of yellowish enamel
        glint = enamel * dice.between(0.4, 1.1)
    else:
        blue = dice.between(0.68, 0.98) if camera == "pale" else dice.between(0.9, 1.25)
        cast = dice.between(0.5, 0.9) if dice.oddity(0.15) else 1.0
        enamel = _colour(cast * dice.between(0.8, 1.06), 1, blue)
        green = dice.between(0.25, 0.78)
        gum = dice.between(0.25, 0.85) * _colour(cast, green, green * (blue + dice.between(-0.1, 0.4)))
        red = max(dice.between(0.75, 1.35), gum[0] + 0.25)
        plaque = _colour(red, dice.between(0.05, 0.5), dice.between(0.1, 0.45))
        glint = _colour(dice.between(0.5, 1), dice.between(0.3, 0.8), 1.4)
        if dice.variant(0.6):  # a camera that shows the gum well, and deposit vividly
            plaque = _colour(dice.between(0.9, 1.25), dice.between(-0.05, 0.35), dice.between(0.1, 0.3))
            gum = dice.between(0.5, 0.78) * _colour(
                cast, green := dice.between(0.4, 0.7), green * blue * 1.05
            )
    lip = (
        gum
        * dice.between(0.7, 1.3)
        * _colour(dice.between(0.9, 1.15), dice.between(0.7, 1.15), dice.between(0.8, 1.3))
    )
    crown = (
        gum.mean()
        * dice.between(0.8, 1.7)
        * _colour(1.15, dice.between(0.6, 0.9), dice.between(0.9, 1.2) * enamel[2])
    )
    return Palette(enamel, plaque, gum, lip, crown, glint, is_green=camera == "green")


def _white_light(dice: Dice) -> Palette:
    enamel = _colour(dice.between(0.96, 1.2), 1, dice.between(0.68, 1.02))
    green = dice.between(0.45, 0.72)
    gum = enamel[0] * dice.between(0.7, 1.1) * _colour(1, green, green * dice.between(0.8, 1.15))
    lip = gum * dice.between(0.6, 1.1)
    dyed = _colour(dice.between(0.45, 0.8), 0.2, dice.between(0.5, 0.8))
    plaque = dyed if dice.oddity(0.15) else enamel * _colour(0.9, 0.93, 0.85)
    return Palette(enamel, plaque, gum, lip, enamel, _colour(1.3, 1.3, 1.3), fluorescent=False)


def _colour(red: float, green: float, blue: float) -> Floats:
    return np.array([red, green, blue], np.float32)
