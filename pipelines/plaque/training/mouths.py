"""Reads white-light photos with an outline for each tooth, and holds some of them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.sparse.csgraph import connected_components

from pipelines.plaque.arrays import Bytes, Floats, resize, size_of

FOLDS = 6  # the first is held out
_COMPARED = 40  # of the photos nearest in colour
_LEAST_MATCHES = 7  # of SIFT features, between two copies of a picture

_Features = tuple[Floats, Floats]  # their places, and their descriptors


@dataclass(frozen=True)
class Mouth:
    rgb: Bytes
    teeth: Bytes  # a number for each tooth; 0 elsewhere


def read_mouths(folder: Path) -> list[Mouth]:
    """The outlines of `photo.jpg` are in `photo.png`."""
    mouths = []
    for path in sorted(folder.glob("*.jpg")):
        with Image.open(path) as photo, Image.open(path.with_suffix(".png")) as outlines:
            mouth = Mouth(np.asarray(photo.convert("RGB")), np.asarray(outlines, np.uint8))
        if mouth.teeth.shape != mouth.rgb.shape[:2] or not mouth.teeth.any():
            raise ValueError(
                f"{path.with_suffix('.png')} must be grey, of its photo's size, and mark a tooth."
            )
        mouths.append(mouth)
    if not mouths:
        raise ValueError(f"{folder} holds no .jpg photo.")
    return mouths


def folds_of(mouths: Sequence[Mouth]) -> list[int]:
    """Copies of one picture share a fold, even if they are mirrored, cropped or tinted."""
    colours = np.array([_colours(mouth) for mouth in mouths])
    features = [_features(mouth.rgb) for mouth in mouths]
    mirrored = [_features(np.asarray(cv2.flip(mouth.rgb, 1))) for mouth in mouths]
    alike = np.zeros((len(mouths), len(mouths)), bool)
    for one, likeness in enumerate(colours @ colours.T):
        for other in np.argsort(-likeness, kind="stable")[: _COMPARED + 1]:
            alike[one, other] = any(_is_copy(features[one], each[other]) for each in (features, mirrored))
    _, pictures = connected_components(alike, directed=False)
    return [int(picture) % FOLDS for picture in pictures]


def _colours(mouth: Mouth) -> Floats:
    counts = cv2.calcHist([mouth.rgb], [0, 1, 2], mouth.teeth, [16] * 3, [0, 256] * 3).ravel()
    return np.asarray(np.sqrt(counts / counts.sum()), np.float32)


def _features(rgb: Bytes) -> _Features:
    columns, rows = (round(side * 320 / max(size_of(rgb))) for side in size_of(rgb))
    sift = cv2.SIFT.create(250, contrastThreshold=0.01)
    keys, descriptors = sift.detectAndCompute(resize(rgb, (columns, rows)), None)
    return np.array([key.pt for key in keys], np.float32), np.asarray(descriptors, np.float32)


def _is_copy(one: _Features, other: _Features) -> bool:
    """Whether enough features pass Lowe's ratio test, and agree on how the picture was moved."""
    (our_points, ours), (their_points, theirs) = one, other
    if min(len(our_points), len(their_points)) < _LEAST_MATCHES:
        return False
    squares = np.square(ours).sum(axis=1)[:, None] + np.square(theirs).sum(axis=1) - 2 * ours @ theirs.T
    nearest, second = np.partition(squares, 1, axis=1)[:, :2].T
    matched = np.flatnonzero(nearest < 0.6 * second)
    partners, first = np.unique(squares.argmin(axis=1)[matched], return_index=True)
    if len(partners) < _LEAST_MATCHES:
        return False
    _, agreeing = cv2.estimateAffinePartial2D(our_points[matched[first]], their_points[partners])
    return bool(np.sum(agreeing) >= _LEAST_MATCHES)
