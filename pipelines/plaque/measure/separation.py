"""Parts touching teeth."""

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, Mask, distance_to

_SURE_CORE = 1.0  # a logit: above 0, so that a doubtful bridge between two cores breaks
_WIRE_REACH_PX = 7  # a core runs on behind a wire, which is not tooth
_WIRE_RIM_PX = 3
_LEAST_SHARE_OF_LARGEST = 0.08
_MOST_TEETH = 42  # a dog's


def separate_teeth(tooth: Mask, core: Floats, picture_edge: Mask) -> tuple[Bytes, dict[int, float]]:
    """Numbers the teeth and their surroundings from 1, left to right, and gives the x of each one's core.

    Slivers that cannot be scored alone get 0.
    """
    is_hidden = distance_to(~tooth) <= _WIRE_RIM_PX  # there the network can only guess, so a doubt is enough
    cores = (core > np.where(is_hidden, -_SURE_CORE, _SURE_CORE)) & (distance_to(tooth) <= _WIRE_REACH_PX)
    if not cores.any():
        return np.zeros(tooth.shape, np.uint8), {}
    count, found, statistics, centres = cv2.connectedComponentsWithStats(cores.view(np.uint8))
    patches, areas_px = found.astype(np.intp), statistics[1:, cv2.CC_STAT_AREA]
    largest = np.argsort(-areas_px)[:_MOST_TEETH]
    listed = 1 + largest[areas_px[largest] >= _LEAST_SHARE_OF_LARGEST * areas_px.max()]
    numbers = np.zeros(count, np.uint8)
    from_left = listed[np.argsort(centres[listed, 0])]
    numbers[from_left] = np.arange(1, len(listed) + 1)

    # A small core at the frame is a sliver of another tooth. Elsewhere it is a piece of its neighbour.
    kept = numbers > 0
    kept[patches[picture_edge]] = True
    seeds = cores & kept[patches]
    territory = _spread(numbers[patches], seeds, reach_px=0.5 * float(areas_px.max()) ** 0.5)
    return territory, dict(enumerate(centres[from_left, 0].tolist(), 1))


def _spread(numbers: Bytes, seeds: Mask, reach_px: float) -> Bytes:
    """Each pixel within reach takes the number of the nearest seed."""
    distance_px, found = cv2.distanceTransformWithLabels(
        (~seeds).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5
    )
    nearest = found.astype(np.intp)
    number_of_seed = np.zeros(nearest.max() + 1, np.uint8)
    number_of_seed[nearest[seeds]] = numbers[seeds]
    return np.asarray(number_of_seed[nearest] * (distance_px <= reach_px), np.uint8)
