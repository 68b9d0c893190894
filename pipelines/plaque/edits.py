"""What a reviewer changed in a photo's result. Points are (x, y) in pixels of the source photo."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from pipelines.plaque.settings import LEAST_THRESHOLD
from pipelines.teeth import Tooth, parse_tooth

MOST_STEPS = 500
MOST_LINE_POINTS = 200
_MOST_THRESHOLD = 100
_MOST_PX = 1e6  # beyond any photo, and within what OpenCV can draw

_Coordinate = Annotated[float, Field(ge=-_MOST_PX, le=_MOST_PX)]
Point = tuple[_Coordinate, _Coordinate]
Class = Literal["plaque", "clean_tooth", "background"]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Flip(_Strict):
    """Gives the region at a point another class."""

    kind: Literal["flip"] = "flip"
    at_px: Point
    to: Class
    whole_patch: bool = False  # all that joins the point in its class, not only its part of one superpixel


class Brush(_Strict):
    """Gives another class to all that lies along a line."""

    kind: Literal["brush"] = "brush"
    line_px: tuple[Point, ...] = Field(min_length=1, max_length=MOST_LINE_POINTS)
    radius_px: float = Field(gt=0, le=_MOST_PX)
    to: Class
    teeth_only: bool = False  # the background stays as it is


class Merge(_Strict):
    """Makes one tooth of the neighbours at two points."""

    kind: Literal["merge"] = "merge"
    first_px: Point
    second_px: Point


class Split(_Strict):
    """Cuts in two the tooth that most of a line lies on. The line runs on beyond its ends."""

    kind: Literal["split"] = "split"
    line_px: tuple[Point, ...] = Field(min_length=2, max_length=MOST_LINE_POINTS)


class Number(_Strict):
    """Numbers the tooth at a point. None clears its number."""

    kind: Literal["number"] = "number"
    at_px: Point
    tooth: Tooth | None

    @field_validator("tooth")
    @classmethod
    def _exists(cls, tooth: Tooth | None) -> Tooth | None:
        return tooth and parse_tooth(str(tooth.number), tooth.numbering)


class Place(_Strict):
    """Says that the tooth at a point is the one that the photo names, whatever number that has."""

    kind: Literal["place"] = "place"
    at_px: Point


Step = Annotated[Flip | Brush | Merge | Split | Number | Place, Field(discriminator="kind")]


class Edits(_Strict):
    """The threshold applies first, then the steps in order. To undo, drop the last step."""

    steps: tuple[Step, ...] = Field(default=(), max_length=MOST_STEPS)
    # In place of the settings'.
    divergence_threshold: float | None = Field(default=None, ge=LEAST_THRESHOLD, le=_MOST_THRESHOLD)
    # The reviewer answers for the outlines, so screening has no say. Stored edits leave it out unless true.
    by_hand: bool = Field(default=False, exclude_if=lambda is_set: not is_set)


NO_EDITS = Edits()
