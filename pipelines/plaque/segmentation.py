"""Classifies each pixel as background, clean tooth or plaque."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, Indices, Size, resize, to_labels
from pipelines.plaque.balance import balance, find_glints
from pipelines.plaque.divergence import find_superpixels, signed_divergence
from pipelines.plaque.enamel import Enamel
from pipelines.plaque.recognition import Recognition

_LEAST_CORE_PX = 150  # at the working scale; a patch with less is a speck, or a reflection on the lip


@dataclass(frozen=True)
class Segmentation:
    """A photo at the working scale. Scores are positive inside their class and cross zero at its border."""

    recognition: Recognition
    enamel: Enamel
    superpixels: Indices
    divergence: Floats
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
    tooth_score = _without_specks(recognition)
    tooth_score[find_glints(recognition, enamel)] = -1
    redness = np.sqrt(np.maximum(divergence, 0)) - divergence_threshold**0.5
    # Gum that overlaps a tooth is red too, and so is brown stain: the network has a veto.
    plaque_score = np.minimum(redness, recognition.plaque + 2)
    return Segmentation(
        recognition, enamel, superpixels, divergence, channels.delta_r_percent, tooth_score, plaque_score
    )


def _without_specks(recognition: Recognition) -> Floats:
    count, patches = cv2.connectedComponents((recognition.tooth > 0).view(np.uint8))
    is_speck = np.bincount(patches[recognition.core > 0], minlength=count) < _LEAST_CORE_PX
    return np.where(is_speck[patches], -np.abs(recognition.tooth), recognition.tooth)
