"""Pictures with nothing drawn on them, and where their edges lie, for a page that draws the lines itself."""

import cv2
import numpy as np

from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.pictures import style
from pipelines.periodontal.vocabulary import Bytes, Floats

ENLARGEMENT = 4  # of the working pixels: smoother than a browser would make them
SAMPLED_B_SCANS = 8


class PlainPictures:
    """Depth is optical path, and every B-scan has the same rows and window, so scrolling moves nothing."""

    def __init__(self, survey: Survey) -> None:
        region, grid = survey.region, survey.region.grid
        self._rootward, self._projection = survey.lines.rootward, survey.projection[0]
        first = int(np.clip(region.top_rows.min(), 0, grid.rows - 2))
        end = int(np.clip(np.ceil(region.top_rows.max()) + region.bands.shape[1], first + 2, grid.rows))
        self._frames = region.frames[:, first:end]
        self._window = style.window(self._frames[:: len(self._frames) // SAMPLED_B_SCANS + 1, :, ::3], 15)
        self._corners_mm = grid.to_mm(np.array([(0, first), (grid.columns, end)]) - 0.5)

    def extents(self) -> dict[str, dict[str, float]]:
        (left_mm, top_mm), (right_mm, bottom_mm) = self._corners_mm.tolist()
        crown_mm, root_mm = (left_mm, right_mm)[:: self._rootward]
        return {
            "projection": {
                "left_b_scan": -0.5,
                "right_b_scan": len(self._frames) - 0.5,
                "top_position_mm": crown_mm,
                "bottom_position_mm": root_mm,
            },
            "b-scan": {
                "left_position_mm": left_mm,
                "right_position_mm": right_mm,
                "top_depth_mm": top_mm,
                "bottom_depth_mm": bottom_mm,
            },
        }

    def projection(self) -> Bytes:
        """With the crown at the top, and the B-scans from left to right."""
        grey = self._projection.T[:: self._rootward].astype(np.float32)
        return _enlarged(grey, style.window(grey, 0.5))

    def b_scan(self, index: int) -> Bytes:
        return _enlarged(self._frames[index], self._window)


def _enlarged(grey: Floats, window: tuple[float, float]) -> Bytes:
    larger = cv2.resize(grey, None, fx=ENLARGEMENT, fy=ENLARGEMENT, interpolation=cv2.INTER_CUBIC)
    return style.stretch(np.asarray(larger, np.float32), *window)
