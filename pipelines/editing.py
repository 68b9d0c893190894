"""What a pipeline offers a reviewer: the effect of any edits on what it found, without a network."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

from pipelines.findings import EditingState, Findings, Measurement
from pipelines.images import Image

if TYPE_CHECKING:  # reading a site file loads this module, and must not wait for numpy
    import numpy as np
    from numpy.typing import NDArray

PHOTO_SIDE_PX = 2560  # the longest that a page is given
CANNOT_CORRECT = (
    "This version of Gumline lacks what it needs to correct this result:"
    " analyse it again, after rejecting it if it is signed."
)


class EditError(ValueError):
    """An edit cannot be made. The message is one plain sentence, with what to do instead."""


@dataclass(frozen=True)
class EditedView:
    measurements: tuple[Measurement, ...]  # those of the findings for the same edits, without marks
    view: dict[str, Any]  # plain JSON values, for the pipeline's page to draw
    overlay: "NDArray[np.uint8] | None" = None  # RGBA, to stretch over the main picture


@dataclass(frozen=True)
class LabelledImage:
    """A corrected image, to fit the pipeline to its device."""

    image: Image  # without any text that could name the patient
    masks: "dict[int, NDArray[np.uint8]]"  # by frame, from 0
    score: float | None = None  # the reviewer's, for the whole image
    variant: str = ""  # images that differ in this must not be fitted together


class Editor(Protocol):
    """`edits` are of the pipeline's `edits_type`: all of them, each time. Any call may raise EditError."""

    def preview(self, edits: Any) -> EditedView: ...

    def findings(self, edits: Any) -> Findings: ...

    def labelled(self, edits: Any, image: Any) -> LabelledImage:
        """It is given its image again, so that it need not hold a volume."""

    def picture(self, name: str, index: int = 0) -> "NDArray[np.uint8]":
        """Grey or RGB, with nothing drawn on it."""


@runtime_checkable
class SeriesEditor(Protocol):
    """An editor whose corrections carry over to the other images of a series, as a threshold."""

    def series_threshold(self, edits: Any) -> float: ...

    def unlikeness(self, edits: Any, other: Self, before: Any, after: Any) -> str | None:
        """Why this image's `edits` do not advise changing those of the `other` from `before` to `after`."""


def check_format(state: EditingState, version: int) -> None:
    if state["format"] != version:
        raise EditError(CANNOT_CORRECT)
