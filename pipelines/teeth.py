"""Tooth numbers: FDI and Universal for people, modified Triadan for animals."""

from dataclasses import dataclass
from typing import Literal

Numbering = Literal["FDI", "Universal", "Triadan"]
Surface = Literal["buccal", "lingual"]

_SURFACES: dict[str, Surface] = {
    "buccal": "buccal", "labial": "buccal", "facial": "buccal", "vestibular": "buccal",
    "lingual": "lingual", "palatal": "lingual",
}  # fmt: skip


def _around_the_mouth(first_quadrant: int, teeth_per_quadrant: int) -> list[int]:
    """FDI numbers in Universal order: the upper jaw from the patient's right, then the lower back."""
    outward = range(1, teeth_per_quadrant + 1)
    directions = (outward[::-1], outward, outward[::-1], outward)
    return [
        10 * (first_quadrant + turn) + place for turn, places in enumerate(directions) for place in places
    ]


_UNIVERSAL_TO_FDI = {str(index): fdi for index, fdi in enumerate(_around_the_mouth(1, 8), start=1)} | dict(
    zip("ABCDEFGHIJKLMNOPQRST", _around_the_mouth(5, 5), strict=True)
)
_NUMBERS: dict[Numbering, dict[str, int]] = {
    "FDI": {str(fdi): fdi for fdi in _UNIVERSAL_TO_FDI.values()},
    "Universal": _UNIVERSAL_TO_FDI,
    "Triadan": {
        f"{quadrant}{place:02}": 100 * quadrant + place for quadrant in range(1, 9) for place in range(1, 12)
    },
}


@dataclass(frozen=True, order=True)
class Tooth:
    """Universal numbers are kept as FDI, so that one tooth has one value."""

    numbering: Literal["FDI", "Triadan"]
    number: int

    @property
    def is_upper(self) -> bool:
        return self._quadrant_and_place()[0] in (1, 2, 5, 6)

    @property
    def from_midline(self) -> int:
        """In teeth, and negative on the patient's right, which a chart shows on the left."""
        quadrant, place = self._quadrant_and_place()
        return -place if quadrant in (1, 4, 5, 8) else place

    def _quadrant_and_place(self) -> tuple[int, int]:
        return divmod(self.number, 10 if self.numbering == "FDI" else 100)

    def __repr__(self) -> str:
        """Identifiers derive from this text, so it stays as it is, whatever the fields are called."""
        return f"Tooth(numbering={self.numbering!r}, number={self.number!r})"

    def __str__(self) -> str:
        return f"{self.numbering} {self.number}"


def named_surface(text: str) -> Surface | None:
    """The outer or the inner face of a tooth, under any of its names."""
    surfaces = {_SURFACES[word] for word in text.lower().split() if word in _SURFACES}
    return surfaces.pop() if len(surfaces) == 1 else None


def parse_tooth(text: str, numbering: Numbering) -> Tooth:
    """The numbering is required: 11 is an incisor in FDI and a canine in Universal."""
    number = _NUMBERS[numbering].get(text.strip().removeprefix("#").upper())
    if number is None:
        raise ValueError(f"'{text}' is not a tooth in {numbering} numbering")
    return Tooth("Triadan" if numbering == "Triadan" else "FDI", number)
