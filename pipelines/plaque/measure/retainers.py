"""Joins the halves of teeth that a bonded retainer crosses. The network takes them for two jaws."""

from itertools import combinations

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Mask, centre_of, hull_of

# The area of two convex outlines, over that of the one around both. Teeth of two jaws seldom line up so well.
_SURELY_ONE, _LIKELY_ONE = 0.975, 0.93
_LEAST_TEETH = 3  # that a retainer crosses


def halves(territory: Bytes, tooth: Mask) -> list[tuple[int, int]]:
    """Pairs of numbers in `territory`. The row of teeth is taken to run along the picture's long side."""
    masks = {int(each): (territory == each) & tooth for each in np.unique(territory[tooth]) if each}
    if len(masks) < 2 * _LEAST_TEETH:
        return []
    hulls = {each: hull_of(mask) for each, mask in masks.items()}
    centres_px = {each: np.array(centre_of(mask)) for each, mask in masks.items()}
    across = int(tooth.shape[1] >= tooth.shape[0])
    fits = {}
    for one, other in combinations(masks, 2):
        if np.abs(centres_px[one] - centres_px[other]).argmax() == across:
            both = cv2.contourArea(cv2.convexHull(np.concatenate([hulls[one], hulls[other]])))
            fits[one, other] = (cv2.contourArea(hulls[one]) + cv2.contourArea(hulls[other])) / max(both, 1)
    pairs: list[tuple[int, int]] = []
    for pair in sorted(fits, key=lambda each: -fits[each]):
        if fits[pair] >= _LIKELY_ONE and all(set(pair).isdisjoint(each) for each in pairs):
            pairs.append(pair)
    sure = sum(fits[pair] >= _SURELY_ONE for pair in pairs)
    return pairs if sure >= _LEAST_TEETH and 4 * sure > len(masks) else []
