"""The shapes in a simulated photo: rows of teeth, gums, a lip and a retainer wire.

A mouth is laid out in tooth widths, with x along the arch and y from the gum to the biting edge.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.plaque.arrays import Bytes, Floats, Mask, Size
from pipelines.plaque.simulator.dice import Dice

Points = NDArray[np.float64]  # (points, 2), as x and y
_FAR = 40.0  # tooth widths: outside any picture
_ALONG = (1 - np.cos(np.linspace(0, np.pi, 28))) / 2  # closer together at the ends, which curve most


@dataclass(frozen=True)
class Anatomy:
    teeth: Bytes  # a number for each tooth with its deposit; 0 elsewhere
    along: Floats  # on a tooth: 0 at its neck, 1 at its biting edge
    calculus: Mask  # deposit that stands out from its tooth, mostly into the gap between two
    gum: Mask
    lip: Mask
    wire: Mask
    tooth_width_px: float


@dataclass(frozen=True)
class _Style:
    """What the teeth of one row share."""

    height: float
    shoulder: float  # how far along a tooth is widest
    fullness: float  # 1 is a round neck, 2 a triangular one
    squareness: float  # of the biting edge: 1 is a cusp, 8 a chisel
    crowding: float
    spacing: float


@dataclass(frozen=True)
class _Tooth:
    outline: Points
    with_calculus: Points
    neck: Points
    edge: Points
    contact: Points  # the height at which the gum ends, between this tooth and the next


class _View:
    """Maps the mouth to the picture: the arch's curve and foreshortening, then the camera's pose."""

    def __init__(self, dice: Dice, size_px: Size, teeth_across: float, centre_y: float) -> None:
        self.size_px = size_px
        self.tooth_width_px = max(size_px) / teeth_across
        self.radius = max(dice.scale(0.45, 2) * teeth_across, 3)
        self.curve = dice.between(-0.5, 0.3) / max(teeth_across, 4)
        self.centre = np.array([dice.between(-0.5, 0.5), centre_y + dice.between(-0.3, 0.3)])
        angle = dice.between(-np.pi, np.pi) if dice.oddity(0.2) else dice.between(-0.2, 0.2)
        self.turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

    def pixels(self, points: Points) -> Points:
        x, y = (points - self.centre).T
        x = 0.25 * x + 0.9 * self.radius * np.tanh(x / self.radius)
        bent = np.stack([x, y + self.curve * x**2], axis=-1)
        return np.asarray(bent @ self.turn * self.tooth_width_px + np.divide(self.size_px, 2))

    def fill(self, canvas: Bytes, outline: Points, value: int) -> None:
        cv2.fillPoly(canvas, [(16 * self.pixels(outline)).astype(np.int32)], (value,), shift=4)

    def blank(self) -> Bytes:
        return np.zeros(self.size_px[::-1], np.uint8)

    def beyond(self, line: Points, side: float) -> Mask:
        """Everything on one side of a line that runs along the arch."""
        x = np.linspace(-_FAR, _FAR, 321)
        near = np.stack([x, np.interp(x, *line[np.argsort(line[:, 0])].T)], axis=-1)
        canvas = self.blank()
        self.fill(canvas, np.concatenate([near, near[::-1] + np.array([0, side * _FAR])]), 1)
        return canvas > 0


def draw_anatomy(dice: Dice, size_px: Size, calculus_share: float, *, wide: bool) -> Anatomy:
    """`calculus_share` of the teeth have a deposit that stands out. A `wide` view shows most of the arch."""
    both_jaws = dice.oddity(0.6 if wide else 0.3)
    teeth_across = dice.scale(2.8, 11) if both_jaws else dice.scale(2.6, 6.5)
    if wide:
        teeth_across = dice.between(6, 13)
    elif dice.oddity(0.08):
        teeth_across = dice.between(1.2, 2.6)
    count = int(dice.between(1, 4)) if dice.oddity(0.07) else int(teeth_across * dice.between(1, 1.8)) + 3
    style = _style(dice)
    view = _View(dice, size_px, teeth_across, -0.15 if both_jaws else -style.height * 0.55)
    rows = [(_row(dice, style, count, np.array([1.0, 1.0]), 0, calculus_share), -1)]
    if both_jaws:
        width = dice.between(0.6, 1)
        gap = dice.between(0, 0.6) if dice.oddity(0.3) else dice.between(-0.4, 0)
        stretch = np.array([width, -width])
        rows.insert(0, (_row(dice, _style(dice), int(count / width), stretch, gap, calculus_share), 1))

    gum = np.any(
        [view.beyond(np.array([tooth.contact for tooth in row]), side) for row, side in rows], axis=0
    )
    teeth = [row[index] for row, _ in rows for index in dice.rng.permutation(len(row))]
    ids, bare = view.blank(), view.blank()
    for number, tooth in enumerate(teeth, 1):
        view.fill(ids, tooth.with_calculus, number)
    for number, tooth in enumerate(teeth, 1):
        view.fill(ids, tooth.outline, number)
        view.fill(bare, tooth.outline, 1)
    lip = _lips(dice, view, style.height, both_jaws)
    ids[lip] = 0
    return Anatomy(
        teeth=ids,
        along=_along(ids, view, teeth),
        calculus=(ids > 0) & (bare == 0),
        gum=gum & (ids == 0) & ~lip,
        lip=lip,
        wire=_wire(dice, view, style.height) & ~lip,
        tooth_width_px=view.tooth_width_px,
    )


def _style(dice: Dice) -> _Style:
    dog = dice.oddity(0.12)
    return _Style(
        height=dice.between(0.7, 1.6) if dog else dice.between(1.0, 2.1),
        shoulder=dice.between(0.2, 0.4) if dog else dice.between(0.4, 0.9),
        fullness=dice.between(0.7, 1.7),
        squareness=dice.between(0.9, 1.6) if dog else dice.scale(2.5, 9),
        crowding=dice.scale(0.02, 0.2),
        spacing=dice.between(1, 1.3) if dog or dice.oddity(0.1) else dice.between(0.9, 1.02),
    )


def _row(
    dice: Dice, style: _Style, count: int, stretch: Points, edge_y: float, calculus_share: float
) -> list[_Tooth]:
    widths = np.array([dice.scale(0.75, 1.3) for _ in range(count)])
    pitches = np.array([style.spacing + 0.2 * dice.oddity(0.06) for _ in range(count)]) * widths
    centres = np.cumsum(pitches) - pitches / 2 - pitches.sum() / 2
    return [
        _tooth(dice, style, width, stretch, np.array([x * stretch[0], edge_y]), calculus_share)
        for x, width in zip(centres, widths, strict=True)
    ]


def _tooth(
    dice: Dice, style: _Style, width: float, stretch: Points, edge: Points, calculus_share: float
) -> _Tooth:
    height = style.height * dice.between(0.87, 1.13) * width**0.5
    lean, drop = dice.rng.normal(0, style.crowding, 2)
    squareness = dice.between(1.3, 3) if dice.oddity(0.12) else style.squareness

    def place(x: Points, along: Points) -> Points:
        y = (along - 1) * height
        local = np.stack([x * width + lean * (y + height / 3), y + 0.7 * drop - lean * x], axis=-1)
        return np.asarray(local * stretch + edge)

    bare, grown = [], []
    for side in (-1, 1):
        shoulder = min(style.shoulder * dice.between(0.85, 1.15), 0.9)
        neck = np.sin(np.minimum(_ALONG / shoulder, 1) * np.pi / 2) ** (0.45 * style.fullness)
        tip = (1 - (np.maximum(_ALONG - shoulder, 0) / (1 - shoulder)) ** squareness).clip(0) ** (
            1 / squareness
        )
        half_width = neck * tip / 2
        start = dice.between(-0.1, 0.6) * shoulder
        wedge = np.interp(_ALONG, [start, start + dice.between(0.05, 0.3), shoulder, 1], [0, 0.52, 0.52, 0])
        widened = np.maximum(half_width, wedge) if dice.rng.random() < calculus_share else half_width
        bare.append(place(side * half_width, _ALONG)[::side])
        grown.append(place(side * widened, _ALONG)[::side])
    axis = place(np.zeros(3), np.array([0, 1, style.shoulder * dice.between(0.6, 1)]))
    return _Tooth(np.concatenate(bare), np.concatenate(grown), *axis)


def _along(ids: Bytes, view: _View, teeth: list[_Tooth]) -> Floats:
    planes = np.zeros((3, len(teeth) + 1), np.float32)
    for number, tooth in enumerate(teeth, 1):
        neck, edge = view.pixels(np.array([tooth.neck, tooth.edge]))
        slope = (edge - neck) / np.sum((edge - neck) ** 2)
        planes[:, number] = *slope, -slope @ neck
    y, x = (np.arange(side, dtype=np.float32) for side in ids.shape)
    along: Floats = planes[0][ids] * x + planes[1][ids] * y[:, None] + planes[2][ids]
    return along.clip(0, 1)


def _arc(dice: Dice, y: float) -> Points:
    x = np.linspace(-12, 12, 97)
    return np.stack([x, y + dice.between(-0.06, 0.06) * x + dice.between(-0.04, 0.01) * x**2], axis=-1)


def _lips(dice: Dice, view: _View, height: float, both_jaws: bool) -> Mask:
    lip = view.beyond(_arc(dice, both_jaws * height * 0.8 + dice.between(-0.3, 0.6)), 1)
    if dice.oddity(0.25):
        lip |= view.beyond(_arc(dice, -height * dice.between(0.9, 1.7)), -1)
    return lip


def _wire(dice: Dice, view: _View, height: float) -> Mask:
    canvas = view.blank()
    if dice.oddity(0.16):
        line = _arc(dice, -height * dice.between(0.25, 0.6))
        thickness = np.array([0, dice.between(0.05, 0.12)])
        view.fill(canvas, np.concatenate([line, line[::-1] + thickness]), 1)
        for x in np.arange(-6, 6) if dice.oddity(0.3) else ():
            bracket = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.18
            view.fill(canvas, bracket + np.array([x + 0.5, np.interp(x + 0.5, *line.T)]), 1)
    return canvas > 0
