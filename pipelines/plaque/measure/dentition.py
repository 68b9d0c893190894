"""Which tooth each pixel belongs to. It is found once, so only a merge or a split can change it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipelines.editing import EditError
from pipelines.plaque.arrays import Bytes, Doubles, Mask, Pixel, centre_of, patch_at, with_value
from pipelines.plaque.measure.aim import Aim, aim_at_middle
from pipelines.plaque.measure.retainers import halves
from pipelines.plaque.measure.separation import separate_teeth
from pipelines.plaque.segment.frames import edge_of
from pipelines.plaque.segment.recognition import Recognition
from pipelines.teeth import Tooth

_LEAST_REMAINING_SHARE = 0.1  # the crumbs of a tooth that was flipped to background get no BQI
_LEAST_PIECE_PX = 150
_AIM_PX = 8  # a click on a glint or a wire means the tooth around it
_MOST_TEETH = 64
_NO_TOOTH_HERE = "No outlined tooth is there; choose a point inside a tooth's outline."


@dataclass(frozen=True)
class Identity:
    key: str  # of its region, in every revision
    x_px: float  # orders the teeth from the left
    outlined_area_px: int
    number: Tooth | None = None  # a reviewer's


@dataclass(frozen=True)
class Dentition:
    """Each method takes `tooth`, the pixels that count as tooth by now."""

    territory: Bytes  # the id of the tooth that a pixel is, or would be if it were flipped; 0 for none
    identities: Mapping[int, Identity]
    aim: Aim
    central: int | None  # the tooth that the photo is aimed at
    picture: Mask
    named: str | None  # the number that the source gives that tooth

    def masks(self, tooth: Mask) -> dict[int, Mask]:
        """By id, from the left."""
        ids = sorted(self.identities, key=lambda each: self.identities[each].x_px)
        return {each: mask for each in ids if (mask := self._mask(each, tooth)) is not None}

    def merged(self, tooth: Mask, first: Pixel, second: Pixel) -> "Dentition":
        """The first keeps its key, unless only the second has a number. One may be a part with no outline."""
        parts = [self._part_at(tooth, pixel) for pixel in (first, second)]
        ids = [each for each, _ in parts if each]
        if not ids:
            raise EditError(_NO_TOOTH_HERE)
        if len(set(ids)) < len(ids):
            raise EditError("Both points are on one tooth; choose a point on each of the two.")
        (_, one), (_, other) = parts
        if not (cv2.dilate(one.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & other).any():
            raise EditError("These teeth are not next to each other; merge only neighbours.")
        numbered = [each for each in ids if self._number_of(each)]
        if len(numbered) > 1:
            numbers = " and ".join(str(self._number_of(each)) for each in numbered)
            raise EditError(f"These teeth are numbered {numbers}; clear a number before merging them.")
        kept, both = (numbered or ids)[0], one | other
        others = {each: identity for each, identity in self.identities.items() if each not in ids}
        return replace(
            self,
            territory=with_value(self.territory, both, kept),
            identities=others | {kept: _outlined(self.identities[kept], both & tooth)},
            central=kept if self.central in ids else self.central,
        )

    def split(self, tooth: Mask, line_px: Doubles) -> "Dentition":
        """The larger piece keeps the key and a reviewer's number. The source's follows the aim."""
        crossed = self.territory[_drawn(line_px, tooth) & tooth]
        cut = int(np.bincount(crossed[crossed > 0], minlength=1).argmax())
        if (whole := self._mask(cut, tooth)) is None:
            raise EditError("The line crosses no outlined tooth; draw it across the tooth to be split.")
        piece = _smaller_side(whole, line_px) & (self.territory == cut)
        new = self._free_id()
        masks = {cut: whole & ~piece, new: whole & piece}
        parent = self.identities[cut]
        identities = {
            cut: _outlined(parent, masks[cut]),
            new: _outlined(replace(parent, key=self._new_key(parent.key, line_px), number=None), masks[new]),
        }
        return replace(
            self,
            territory=with_value(self.territory, piece, new),
            identities={**self.identities, **identities},
            central=self.aim.tooth_among(masks) if cut == self.central else self.central,
        )

    def placed(self, tooth: Mask, pixel: Pixel) -> "Dentition":
        """With the source's number on the tooth at `pixel`. A piece without an outline gets one."""
        chosen, part = self._part_at(tooth, pixel)
        if not chosen:
            return self._with_tooth(part).placed(tooth, pixel)
        identities = dict(self.identities)
        if self.named:
            identities[chosen] = replace(identities[chosen], number=None)
        return replace(self, identities=identities, aim=Aim(pixel), central=chosen)

    def numbered(self, tooth: Mask, pixel: Pixel, number: Tooth | None) -> "Dentition":
        """A piece without an outline gets one."""
        if str(number) == self.named:
            return self.placed(tooth, pixel)
        chosen, part = self._part_at(tooth, pixel)
        if not chosen:
            return self._with_tooth(part).numbered(tooth, pixel, number)
        identities = dict(self.identities)
        for each, identity in self.identities.items():
            if number and identity.number == number and each != chosen:
                if self._mask(each, tooth) is not None:
                    raise EditError(f"Another tooth is already {number}; clear or change its number first.")
                identities[each] = replace(identity, number=None)  # in case it is flipped back
        identities[chosen] = replace(identities[chosen], number=number)
        central = None if self.named and chosen == self.central else self.central
        return replace(self, identities=identities, central=central)

    def _number_of(self, chosen: int) -> str | None:
        if self.named and chosen == self.central:
            return self.named
        return str(number) if (number := self.identities[chosen].number) else None

    def _with_tooth(self, piece: Mask) -> "Dentition":
        if np.count_nonzero(piece) < _LEAST_PIECE_PX:
            raise EditError(_NO_TOOTH_HERE)
        new, key = self._free_id(), self._new_key("tooth", np.array([centre_of(piece)]))
        identities = {**self.identities, new: _outlined(Identity(key, 0, 0), piece)}
        return replace(self, territory=with_value(self.territory, piece, new), identities=identities)

    def _free_id(self) -> int:
        if len(self.identities) >= _MOST_TEETH:
            raise EditError(f"A photo can hold {_MOST_TEETH} teeth; merge some before adding another.")
        return min(set(range(1, _MOST_TEETH + 1)) - self.identities.keys())

    def _mask(self, chosen: int, tooth: Mask) -> Mask | None:
        if chosen not in self.identities:
            return None
        mask = np.asarray((self.territory == chosen) & tooth)
        least_px = _LEAST_REMAINING_SHARE * self.identities[chosen].outlined_area_px
        return mask if np.count_nonzero(mask) > least_px else None

    def _part_at(self, tooth: Mask, pixel: Pixel) -> tuple[int, Mask]:
        """A tooth's id and territory; or 0, and a patch of tooth that belongs to none."""
        top, left = (max(each - _AIM_PX, 0) for each in pixel)
        near = np.argwhere(tooth[top : pixel[0] + _AIM_PX + 1, left : pixel[1] + _AIM_PX + 1])
        if not near.size:
            raise EditError(_NO_TOOTH_HERE)
        near += (top, left)
        row, column = near[np.square(near - pixel).sum(axis=1).argmin()]
        if not (chosen := int(self.territory[row, column])):
            return 0, patch_at(tooth & (self.territory == 0), (int(row), int(column)))
        if self._mask(chosen, tooth) is None:
            raise EditError(_NO_TOOTH_HERE)
        return chosen, self.territory == chosen

    def _new_key(self, parent_key: str, line_px: Doubles) -> str:
        """From the cut itself. A counter would give one key to two teeth, if a revision undid a split."""
        taken = {parent_key, *(identity.key for identity in self.identities.values())}
        key = parent_key
        while key in taken:
            cut = f"{key} {line_px.round().astype(int).tolist()}"
            key = f"tooth-s{hashlib.sha256(cut.encode()).hexdigest()[:8]}"
        return key


def find_dentition(
    recognition: Recognition, tooth: Mask, named: str | None = None, named_at: Pixel | None = None
) -> Dentition:
    aim = Aim(named_at) if named_at else aim_at_middle(recognition.picture)
    territory, cores_x_px = separate_teeth(tooth, recognition.core, edge_of(recognition.picture))
    for kept, joined in halves(territory, tooth):
        territory[territory == joined] = kept
    masks = {each: mask for each in cores_x_px if (mask := (territory == each) & tooth).any()}
    identities = {
        each: Identity(key_at(position), cores_x_px[each], int(np.count_nonzero(mask)))
        for position, (each, mask) in enumerate(masks.items(), 1)
    }
    for each in cores_x_px.keys() - masks.keys():
        territory[territory == each] = 0
    return Dentition(territory, identities, aim, aim.tooth_among(masks), recognition.picture, named)


def key_at(position: int) -> str:
    """The key of the tooth that was found at this position, before any edit."""
    return f"tooth-{position}"


def _outlined(identity: Identity, mask: Mask) -> Identity:
    return replace(identity, x_px=centre_of(mask)[0], outlined_area_px=int(np.count_nonzero(mask)))


def _drawn(line_px: Doubles, like: Mask) -> Mask:
    canvas = np.zeros(like.shape, np.uint8)
    cv2.polylines(canvas, [np.floor(line_px).astype(np.int32)], isClosed=False, color=1)
    return canvas.view(bool)


def _smaller_side(whole: Mask, line_px: Doubles) -> Mask:
    """The side of the line, all over the picture, that holds less of the tooth."""
    chord_px = line_px[-1] - line_px[0]
    if (length_px := np.hypot(*chord_px)) < _AIM_PX:
        raise EditError("The line's ends are too close together; draw it from one edge to the other.")
    onward_px = chord_px / length_px * sum(whole.shape)
    cut = _drawn(np.vstack([line_px[0] - onward_px, line_px, line_px[-1] + onward_px]), whole)
    count, sides = cv2.connectedComponents((~cut).view(np.uint8), connectivity=4)
    areas_px = np.bincount(sides[whole & ~cut], minlength=count)
    pieces = np.flatnonzero(areas_px >= _LEAST_PIECE_PX)
    if len(pieces) != 2:
        raise EditError("The line does not cut the tooth into two pieces large enough to score; redraw it.")
    return np.asarray(sides == int(pieces[areas_px[pieces].argmin()]))
