"""Parts touching teeth."""

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, Mask

_SURE_CORE = 1.0  # a logit: above 0, so that a doubtful bridge between two cores breaks
_LEAST_SHARE_OF_LARGEST = 0.08  # a smaller core is a sliver at the frame's edge, or a piece of a tooth
_MOST_TEETH = 42  # a dog's


def separate_teeth(tooth: Mask, core: Floats) -> Bytes:
    """Numbers the teeth from 1, left to right. Slivers that cannot be scored alone get 0."""
    cores = ((core > _SURE_CORE) & cv2.dilate(tooth.view(np.uint8), np.ones((15, 15))).view(bool)).view(
        np.uint8
    )
    if not cores.any():
        return np.zeros(tooth.shape, np.uint8)
    _, patches, statistics, centres = cv2.connectedComponentsWithStats(cores)
    areas = statistics[1:, cv2.CC_STAT_AREA]
    largest = np.argsort(-areas)[:_MOST_TEETH]
    listed = 1 + largest[areas[largest] >= _LEAST_SHARE_OF_LARGEST * areas.max()]
    numbers = np.zeros(len(centres), np.uint8)
    numbers[listed[np.argsort(centres[listed, 0])]] = np.arange(1, len(listed) + 1)

    # Each pixel of a tooth goes to the nearest core.
    _, nearest = cv2.distanceTransformWithLabels(1 - cores, cv2.DIST_L2, cv2.DIST_MASK_5)
    number_of_nearest = np.zeros(nearest.max() + 1, np.uint8)
    number_of_nearest[nearest[cores > 0]] = numbers[patches[cores > 0]]
    return np.asarray(number_of_nearest[nearest] * tooth)
