"""Which tooth a source's number is meant for. Where that is in doubt, it is none of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from pipelines.plaque.arrays import Mask, Pixel, distance_to, hull_of, outlines_of
from pipelines.plaque.segment.frames import window_of

_FRAMING_ERROR = 0.05  # of the picture's long side: how far off a camera is pointed by hand
_FRAMING_ERROR_WIDTHS = 0.2  # of the tooth; in a close-up, this is more
_POINTING_ERROR_PX = 2


@dataclass(frozen=True)
class Aim:
    """A pixel on the named tooth, at the working scale."""

    pixel: Pixel
    error_px: float = _POINTING_ERROR_PX
    error_widths: float = 0.0

    def tooth_among(self, masks: Mapping[int, Mask]) -> int | None:
        """The one that it lies in, by more than it can be off. A crown or a gap there gives None."""
        reached = {each: distance for each, mask in masks.items() if (distance := self.px_to(mask)) < np.inf}
        if not reached:
            return None
        nearest = min(reached, key=lambda each: reached[each])
        outline = _filled_hull(masks[nearest])  # it runs on behind a wire or a glint
        inward_px = distance_to(~np.pad(outline, 1))[1:-1, 1:-1]
        margin_px = max(self.error_px, 2 * self.error_widths * float(inward_px.max()))
        is_alone = all(distance > margin_px for each, distance in reached.items() if each != nearest)
        return nearest if is_alone and inward_px[self.pixel] > margin_px else None

    def px_to(self, mask: Mask) -> float:
        outlines = outlines_of(mask)
        inside_px = (cv2.pointPolygonTest(each, self.pixel[::-1], measureDist=True) for each in outlines)
        return max(-max(inside_px, default=-np.inf), 0)


def aim_at_middle(picture: Mask) -> Aim:
    rows, columns = window_of(picture)
    long_px = max(picture[rows, columns].shape)
    middle = (rows.start + rows.stop) // 2, (columns.start + columns.stop) // 2
    return Aim(middle, _FRAMING_ERROR * long_px, _FRAMING_ERROR_WIDTHS)


def _filled_hull(mask: Mask) -> Mask:
    canvas = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(canvas, hull_of(mask), 1)
    return canvas.view(bool)
