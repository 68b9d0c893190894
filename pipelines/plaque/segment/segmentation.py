"""Classifies each pixel as background, clean tooth or plaque."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, Indices, Size, resize, to_labels
from pipelines.plaque.segment.balance import balance
from pipelines.plaque.segment.divergence import diverge, find_superpixels
from pipelines.plaque.segment.enamel import Enamel, find_enamel
from pipelines.plaque.segment.glints import find_glints
from pipelines.plaque.segment.recognition import Recognition

_LEAST_CORE_PX = 60  # at the working scale; a patch with less is a speck, or a reflection on the lip
_NETWORK_WEIGHT = 0.5  # what a logit is worth, against the square root of the divergence
MOST_NETWORK_SUPPORT = 1.2  # under the least threshold's root, so the network alone never makes plaque
_USUAL_VIVIDNESS = 1.3  # at which a threshold means what it says
_CONTRASTS = (0.4, 1.5)  # beyond these, a photo's vividness is of what it shows, and not of its camera
_MOST_GREEN_CONTRAST = 0.95  # around green teeth the gum is black, which passes for a steep tone curve
_REFINED_PX = 6  # on either side of the border between two superpixels


@dataclass(frozen=True)
class Segmentation:
    """A photo at the working scale. Scores are positive inside their class and cross zero at its border."""

    recognition: Recognition
    enamel: Enamel
    superpixels: Indices
    divergence: Floats  # of each pixel's superpixel
    evidence: Floats  # of plaque: a tooth is plaque where this passes the threshold's square root
    delta_r_percent: Floats
    tooth_score: Floats
    threshold: float

    @property
    def plaque_score(self) -> Floats:
        return self.evidence - np.float32(self.threshold**0.5)

    def labels(self) -> Bytes:
        return to_labels(self.tooth_score > 0, self.plaque_score > 0)


def enlarged_labels(tooth_score: Floats, plaque_score: Floats, size_px: Size) -> Bytes:
    """Enlarging the scores, not the labels, puts each border between the working pixels."""
    tooth, plaque = (
        resize((40 * score + 128).clip(0, 255).astype(np.uint8), size_px) > 127
        for score in (tooth_score, plaque_score)
    )
    return to_labels(tooth, plaque)


def segment(recognition: Recognition, divergence_threshold: float) -> Segmentation:
    """Each superpixel is judged whole, as in the paper. Then the pixels near a border are judged singly."""
    enamel, tooth_score = find_enamel(recognition), outline_teeth(recognition)
    tooth_score[find_glints(recognition.rgb, enamel)] = -1
    tooth, channels = tooth_score > 0, balance(recognition, enamel)
    superpixels = find_superpixels(channels)
    # Cut along the network's outlines, so that neither the gum nor clean tooth dilutes a thin band.
    pieces = 3 * superpixels + to_labels(tooth, recognition.plaque > 0)
    divergence = diverge(channels, pieces)
    contrast = _contrast(recognition, enamel)
    # The network knows stain and shadow from their setting, which the divergence does not see.
    opinion = np.minimum(_NETWORK_WEIGHT * recognition.plaque, MOST_NETWORK_SUPPORT)
    whole = np.where(tooth, divergence.of_superpixels / contrast + _mean_over(pieces, opinion), 0)
    reach = np.ones((2 * _REFINED_PX + 1,) * 2, np.uint8)
    evidence = (divergence.of_pixels / contrast + opinion).clip(
        cv2.erode(whole, reach), cv2.dilate(whole, reach)
    )
    return Segmentation(
        recognition,
        enamel,
        superpixels,
        np.square(divergence.of_superpixels / contrast),
        evidence,
        channels.delta_r_percent,
        tooth_score,
        divergence_threshold,
    )


def with_threshold(segmentation: Segmentation, divergence_threshold: float) -> Segmentation:
    return replace(segmentation, threshold=divergence_threshold)


def _contrast(recognition: Recognition, enamel: Enamel) -> float:
    """A camera's tone curve and saturation scale every difference of colour by this."""
    least, most = _CONTRASTS
    most = float(np.interp(enamel.paleness, (0, 1), (min(_MOST_GREEN_CONTRAST, most), most)))
    return float(np.clip(recognition.prediction.vividness / _USUAL_VIVIDNESS, least, most))


def outline_teeth(recognition: Recognition) -> Floats:
    """The network's tooth, without its specks."""
    count, found = cv2.connectedComponents((recognition.tooth > 0).view(np.uint8))
    patches = found.astype(np.intp)
    is_speck = np.bincount(patches[recognition.core > 0], minlength=count) < _LEAST_CORE_PX
    return np.where(is_speck[patches], -np.abs(recognition.tooth), recognition.tooth)


def _mean_over(pieces: Indices, values: Floats) -> Floats:
    ids = pieces.ravel().astype(np.intp)
    means = np.bincount(ids, values.ravel()) / np.maximum(np.bincount(ids), 1)
    return np.asarray(means.astype(np.float32).take(pieces))
