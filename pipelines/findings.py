"""What a pipeline gives back. One measurement record feeds every output, so they cannot disagree."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal

from pipelines.teeth import Tooth

if TYPE_CHECKING:  # reading a site file loads this module, and must not wait for numpy
    import numpy as np
    from numpy.typing import NDArray

Colour = tuple[int, int, int]
Points = tuple[tuple[float, float], ...]  # (x, y) in pixels; (0, 0) is the picture's top left corner
# What the networks found, for `open_editor`. It is stored, so its keys are a format, and it holds no objects.
EditingState = Mapping[str, "NDArray[Any]"]


class Status(StrEnum):
    MEASURED = "measured"
    NOT_MEASURED = "not_measured"  # ours, but no trustworthy number
    SKIPPED = "skipped"  # not ours
    ERROR = "error"  # unreadable


@dataclass(frozen=True)
class Concept:
    """A named thing. The key is its code in Gumline's own scheme, so it never changes."""

    key: str  # at most 16 characters, as DICOM's Code Value
    name: str  # at most 64


@dataclass(frozen=True)
class Measure(Concept):
    unit: Literal["mm", "%"]


@dataclass(frozen=True)
class Mark:
    """The line along which a length was measured."""

    points: Points
    key_image: int  # index into Findings.key_images


@dataclass(frozen=True)
class Measurement:
    """A reported value, or the reason that there is none."""

    measure: Measure
    region: Concept  # stable across revisions: never a tooth number
    value: float | None  # rounded as it is to be reported
    mark: Mark | None = None  # every value in a volume has one, or the report cannot show it
    uncertainty: float | None = None  # half-width of a 95% interval, in the measure's unit
    absent_reason: str | None = None
    tooth: Tooth | None = None  # as a reviewer numbered the region

    @property
    def key(self) -> tuple[str, str]:
        """What it is of. No revision changes this."""
        return self.region.key, self.measure.key


@dataclass(frozen=True)
class Segment(Concept):
    """A class in the label array."""

    label: int
    colour: Colour


@dataclass(frozen=True)
class Panel:
    """A picture for the summary."""

    rgb: "NDArray[np.uint8]"
    caption: str


@dataclass(frozen=True)
class KeyImage(Panel):
    """A picture with square pixels, on which a viewer draws measured lines."""

    pixel_mm: float


@dataclass(frozen=True)
class Algorithm:
    name: str
    version: str  # changes whenever the same input could give other findings
    model: str | None = None  # name and digest of the weights
    calibration: str | None = None


@dataclass(frozen=True)
class Skip:
    """The input is not this pipeline's."""

    reason: str  # one plain sentence, with what to do about it


# The reason of a skip that a person can settle. Programs know no status for it.
UNSURE_LIGHT = (
    "It is unsure whether this photo shows fluorescence or white light; say which in the worklist."
    " For a camera that takes only fluorescence, name the plaque pipeline in its profile."
)
SAID_WHITE_LIGHT = "A clinician said that this is a white-light photo, in which plaque does not show."


class Headlined:
    """Whatever holds measurements takes its status from the first."""

    measurements: tuple[Measurement, ...]

    @property
    def status(self) -> Status:
        return Status.NOT_MEASURED if self.measurements[0].value is None else Status.MEASURED

    @property
    def reason(self) -> str | None:
        return self.measurements[0].absent_reason


@dataclass(frozen=True)
class Findings(Headlined):
    """The analysis of an input that is the pipeline's own."""

    algorithm: Algorithm
    measurements: tuple[Measurement, ...]  # the headline first; never empty
    details: dict[str, Any]  # plain JSON values, for the pipeline's key in results.json
    panels: tuple[Panel, ...]  # the main picture first
    labels: "NDArray[np.uint8] | None" = None  # the image's shape, without colour; 0 is background
    segments: tuple[Segment, ...] = ()  # labels 1, 2, ... in order
    key_images: tuple[KeyImage, ...] = ()
    caveats: tuple[str, ...] = ()  # sentences that every output repeats
    state: EditingState = field(default_factory=dict)  # empty for a pipeline without an editor
