"""A reviewer's corrections to the lines of an OCT volume.

B-scans count from 0, in the volume's order. A position runs along the B-scan from its first A-line, and a
depth is optical path from its first sample: both as the scanner shows them, before any correction.
"""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MOST_STEPS, MOST_DRAWN_POINTS = 200, 256
USUAL_REACH_MM, LONGEST_REACH_MM = 1.0, 100.0

LineName = Literal["gumline", "crest", "cej"]
BScan = Annotated[int, Field(ge=0, le=100_000)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Point(_Strict):
    b_scan: BScan
    position_mm: float
    depth_mm: float | None = None  # None: the line keeps its height over the tooth


class Drag(Point):
    """Move a line to this point. Its neighbours follow less and less, and not at all from `reach_mm` on."""

    kind: Literal["drag"] = "drag"
    landmark: LineName
    reach_mm: Annotated[float, Field(ge=0, le=LONGEST_REACH_MM)] | None = USUAL_REACH_MM  # None: all alike


class Hide(_Strict):
    """The landmark cannot be seen in these B-scans, both ends included."""

    kind: Literal["hide"] = "hide"
    landmark: LineName
    first_b_scan: BScan
    last_b_scan: BScan

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last_b_scan < self.first_b_scan:
            raise ValueError("The last B-scan of a stretch must not come before its first.")
        return self


class Draw(_Strict):
    """Join the points, in place of whatever the line was between the first and the last."""

    kind: Literal["draw"] = "draw"
    landmark: LineName
    points: tuple[Point, ...] = Field(min_length=1, max_length=MOST_DRAWN_POINTS)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(after.b_scan <= before.b_scan for before, after in pairwise(self.points)):
            raise ValueError("A drawn line takes one point in a B-scan, in the order of the B-scans.")
        return self


Step = Annotated[Drag | Hide | Draw, Field(discriminator="kind")]


class Edits(_Strict):
    """Steps apply in order, so dropping the last undoes it."""

    steps: tuple[Step, ...] = Field((), max_length=MOST_STEPS)
    mesial_side: Literal["first", "last"] | None = None  # None: as the settings say


NO_EDITS = Edits()
