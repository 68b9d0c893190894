"""Pictures that are not of a mouth, from which the network learns what to skip."""

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Size, blur, resize_labels
from pipelines.plaque.simulator.dice import Dice


def simulate_other_picture(seed: int, size_px: Size) -> Bytes:
    """A test pattern, a document, a colour wash or a clutter of objects."""
    dice = Dice(seed, varied=True)
    kinds = (_bars, _document, _wash, _lights, _still_life, _still_life, _clutter, _clutter)
    picture = kinds[dice.rng.integers(len(kinds))](dice, size_px).astype(np.float32)
    if dice.oddity(0.7):
        for grain in (0.01, 0.05, 0.3):
            picture *= 1 + dice.between(0, 0.15) * dice.clouds(size_px, grain * max(size_px))[..., None]
    return blur(picture, dice.scale(0.3, 1.5)).clip(0, 255).astype(np.uint8)


def _colours(dice: Dice, count: int) -> Bytes:
    if dice.oddity(0.25):
        return dice.rng.choice(np.array([0, 0, 128, 255, 255], np.uint8), (count, 3))
    tint = dice.rng.normal(0, dice.between(0, 0.3), 3) + dice.rng.normal(0, dice.scale(0.03, 0.5), (count, 3))
    return (dice.rng.uniform(0, 255, (count, 1)) * (1 + tint)).clip(0, 255).astype(np.uint8)


def _bars(dice: Dice, size_px: Size) -> Bytes:
    rows, columns = dice.rng.permutation([int(dice.scale(1, 6)), int(dice.scale(2, 24))])
    return resize_labels(_colours(dice, rows * columns).reshape(rows, columns, 3), size_px)


def _wash(dice: Dice, size_px: Size) -> Bytes:
    side = int(dice.scale(1, 60))
    colours = _colours(dice, side * side).reshape(side, side, 3)
    return np.asarray(cv2.resize(colours, size_px, interpolation=cv2.INTER_CUBIC))


def _document(dice: Dice, size_px: Size) -> Bytes:
    paper, ink = _colours(dice, 2)
    page = np.full((*size_px[::-1], 3), paper)
    line_px = int(dice.scale(5, 30))
    for y in range(line_px, size_px[1], line_px):
        text = "".join(dice.rng.choice(list("abcdefghilmnorstu0123   "), int(dice.between(0, 60))))
        cv2.putText(page, text, (line_px, y), cv2.FONT_HERSHEY_SIMPLEX, line_px / 40, ink.tolist())
    return page


def _lights(dice: Dice, size_px: Size) -> Bytes:
    """Smooth pools of coloured light, as on a colour chart."""
    y, x = np.indices(size_px[::-1]) / max(size_px)
    picture = np.zeros((*x.shape, 3))
    for colour in _colours(dice, int(dice.scale(1, 8))):
        radius = np.hypot(x - dice.between(0, 1), y - dice.between(0, 0.7)) / dice.scale(0.1, 0.7)
        picture += colour * np.exp(-(radius ** dice.scale(1, 6)))[..., None]
    return picture.clip(0, 255).astype(np.uint8)


def _still_life(dice: Dice, size_px: Size) -> Bytes:
    """Nested round things in the colours of a mouth, so that colour alone does not make one."""
    colours = np.array([(235, 220, 200), (150, 45, 30), (200, 110, 50), (50, 20, 15), (210, 140, 130)])
    picture = np.full((*size_px[::-1], 3), dice.rng.choice(colours), np.uint8)
    for _ in range(int(dice.scale(1, 6))):
        centre, angle = dice.rng.uniform(0.15, 0.85, 2) * size_px, dice.between(0, 180)
        axes_px = max(size_px) * dice.between(0.3, 0.8) * np.array([1, dice.between(0.6, 1)])
        for _ in range(int(dice.between(3, 8))):
            colour = (dice.rng.choice(colours) * dice.between(0.7, 1.08)).tolist()
            cv2.ellipse(picture, (tuple(centre), tuple(axes_px), angle), colour, cv2.FILLED)
            centre, axes_px = centre + dice.rng.normal(0, 0.05 * axes_px), axes_px * dice.between(0.6, 0.95)
    shade = 1 + 0.15 * dice.clouds(size_px, 0.2 * max(size_px))
    return np.asarray((picture * shade[..., None]).clip(0, 255), np.uint8)


def _clutter(dice: Dice, size_px: Size) -> Bytes:
    """Overlapping shapes of all sizes, which have the statistics of an everyday photo."""
    colours = _colours(dice, int(dice.scale(2, 200)))
    picture = np.full((*size_px[::-1], 3), colours[0] * dice.between(0, 1), np.uint8)
    for order, colour in enumerate(colours[1:].tolist(), 1):
        centre, radius_px = dice.rng.uniform(0, size_px), max(size_px) * dice.between(0.1, 0.5) / order**0.5
        if dice.oddity(0.5):
            axes_px = (2 * radius_px, radius_px * dice.between(0.2, 2))
            cv2.ellipse(picture, (tuple(centre), axes_px, dice.between(0, 180)), colour, cv2.FILLED)
        else:
            cv2.fillPoly(picture, [dice.rng.normal(centre, radius_px, (4, 2)).astype(np.int32)], colour)
    return picture
