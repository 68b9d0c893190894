"""What a pipeline offers a reviewer: the slow stages once, then the effect of any edits at once."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pipelines.findings import Measurement

PHOTO_SIDE_PX = 2560  # the longest that a page is given


class EditError(ValueError):
    """An edit cannot be made. The message is one plain sentence, with what to do instead."""


@dataclass(frozen=True)
class Preview:
    measurements: tuple[Measurement, ...]  # those that `analyse` gives for the same edits, without marks
    view: dict[str, Any]  # plain JSON values, for the pipeline's page to draw
    overlay: NDArray[np.uint8] | None = None  # RGBA, to stretch over the main picture


class Editor(Protocol):
    """Made by a pipeline's `open_editor(image, settings, context)`, which may raise EditError if there is
    nothing to correct. `edits` are the pipeline's `edits.Edits`: all of them, each time."""

    def preview(self, edits: Any) -> Preview: ...

    def picture(self, name: str, index: int = 0) -> NDArray[np.uint8]:
        """Grey or RGB, with nothing drawn on it. An unknown name or index raises EditError."""
