"""What a pipeline is given: decoded pixels, and their spacing where it is known."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pipelines.teeth import Surface

if TYPE_CHECKING:  # reading a site file loads this module, and must not wait for numpy
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Spacing:
    """The distance between neighbouring samples of a volume."""

    depth_mm: float  # optical path in air
    a_line_mm: float
    b_scan_mm: float | None  # None for a single B-scan, or where the source does not say

    def __repr__(self) -> str:
        """Identifiers derive from this text, so it stays as it is, whatever the fields are called."""
        return (
            f"Spacing(depth_mm={self.depth_mm!r}, a_line_mm={self.a_line_mm!r}, b_scan_mm={self.b_scan_mm!r})"
        )


@dataclass(frozen=True)
class Volume:
    """A stack of grey frames. More signal is a higher value, on a linear or a log scale."""

    samples: "NDArray[Any]"  # (B-scans, depth, A-lines), neighbours in space next to each other
    spacing: Spacing | None


@dataclass(frozen=True)
class Photo:
    """One colour picture."""

    rgb: "NDArray[np.uint8]"  # (rows, columns, 3)


Image = Volume | Photo
Light = Literal["fluorescence", "white"]


@dataclass(frozen=True)
class Context:
    """What the source or its device profile says about an image. Nothing here is ever guessed."""

    declared: bool = False  # a profile names this pipeline, so it need not recognise the modality
    animal: bool = False
    tooth: str | None = None  # the one tooth that the source names, as people read it: "FDI 11"
    tooth_at_px: tuple[int, int] | None = None  # (x, y) on that tooth, in a photo
    light: Light | None = None  # as a clinician said it, or else the header
    surface: Surface | None = None  # as a reviewer named it, or else the source
