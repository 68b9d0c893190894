"""Classifies each pixel as background, clean tooth or plaque."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, Indices, Size, distance_to, resize, to_labels
from pipelines.plaque.balance import balance
from pipelines.plaque.divergence import find_superpixels, signed_divergence
from pipelines.plaque.enamel import Enamel
from pipelines.plaque.glints import find_glints
from pipelines.plaque.recognition import Recognition

_LEAST_CORE_PX = 150  # at the working scale; a patch with less is a speck, or a reflection on the lip
_NETWORK_WEIGHT = 0.35  # what a logit is worth, against the square root of the divergence
MOST_NETWORK_SUPPORT = 1.05  # under the default threshold's root, so the network alone never makes plaque
_CALCULUS_BENEFIT = 5.0  # logits, at a tooth's outline
_CALCULUS_REACH_PX = 12


@dataclass(frozen=True)
class Segmentation:
    """A photo at the working scale. Scores are positive inside their class and cross zero at its border."""

    recognition: Recognition
    enamel: Enamel
    superpixels: Indices
    divergence: Floats
    evidence: Floats  # of plaque: a tooth is plaque where this passes the threshold's square root
    delta_r_percent: Floats
    tooth_score: Floats
    plaque_score: Floats

    def labels(self) -> Bytes:
        return to_labels(self.tooth_score > 0, self.plaque_score > 0)

    def labels_at(self, size_px: Size) -> Bytes:
        """Enlarging the scores, not the labels, puts each border between the working pixels."""
        tooth, plaque = (
            resize((40 * score + 128).clip(0, 255).astype(np.uint8), size_px) > 127
            for score in (self.tooth_score, self.plaque_score)
        )
        return to_labels(tooth, plaque)


def segment(recognition: Recognition, enamel: Enamel, divergence_threshold: float) -> Segmentation:
    channels = balance(recognition, enamel)
    superpixels = find_superpixels(channels)
    divergence = signed_divergence(channels, superpixels)
    # The divergence draws the border to the pixel. The network knows stain and shadow from their setting.
    opinion = np.minimum(_NETWORK_WEIGHT * recognition.plaque, MOST_NETWORK_SUPPORT)
    evidence = np.sqrt(np.maximum(divergence, 0)) + opinion
    tooth_score, plaque_score = _scores(recognition, enamel, evidence, divergence_threshold)
    return Segmentation(
        recognition,
        enamel,
        superpixels,
        divergence,
        evidence,
        channels.delta_r_percent,
        tooth_score,
        plaque_score,
    )


def with_threshold(segmentation: Segmentation, divergence_threshold: float) -> Segmentation:
    tooth_score, plaque_score = _scores(
        segmentation.recognition, segmentation.enamel, segmentation.evidence, divergence_threshold
    )
    return replace(segmentation, tooth_score=tooth_score, plaque_score=plaque_score)


def _scores(
    recognition: Recognition, enamel: Enamel, evidence: Floats, threshold: float
) -> tuple[Floats, Floats]:
    plaque_score = evidence - threshold**0.5
    tooth_score = _with_calculus(_without_specks(recognition), plaque_score)
    tooth_score[find_glints(recognition.rgb, enamel)] = -1
    return tooth_score, plaque_score


def _without_specks(recognition: Recognition) -> Floats:
    count, found = cv2.connectedComponents((recognition.tooth > 0).view(np.uint8))
    patches = found.astype(np.intp)
    is_speck = np.bincount(patches[recognition.core > 0], minlength=count) < _LEAST_CORE_PX
    return np.where(is_speck[patches], -np.abs(recognition.tooth), recognition.tooth)


def _with_calculus(tooth_score: Floats, plaque_score: Floats) -> Floats:
    """Deposit between two teeth has the shape of gum. If it is redder than the gum, it is given the doubt."""
    nearness = (1 - distance_to(tooth_score > 0) / _CALCULUS_REACH_PX).clip(0)
    deposit_score = np.minimum(plaque_score, tooth_score + _CALCULUS_BENEFIT * nearness)
    return np.asarray(np.maximum(tooth_score, deposit_score), np.float32)
