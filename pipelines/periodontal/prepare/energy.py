"""The flat-target correction for light that is uneven across the field (paper, 5.3)."""

import cv2
import numpy as np
from scipy.ndimage import median_filter

from pipelines.periodontal.prepare.batches import in_batches
from pipelines.periodontal.vocabulary import Floats, ramp

MAP_SIDE = 24


def measure_energy(flat_frames: Floats) -> Floats:
    """How much brighter than usual each part of the field shows a flat target, on the frames' log scale."""
    projection = np.sort(flat_frames, axis=1)[:, -3:].mean(axis=1)
    coarse = cv2.resize(median_filter(projection, 3), (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(coarse - np.median(coarse), np.float32)


def correct_energy(frames: Floats, energy: Floats) -> None:
    """Even out log-scaled frames in place. Noise does not depend on the light, so it is left alone."""
    excess = cv2.resize(energy, (frames.shape[2], len(frames)))
    noise, peak = np.percentile(frames[::4, ::2, ::4], [15, 99.5]).tolist()

    def correct_batch(batch: slice) -> None:
        for frame, frame_excess in zip(frames[batch], excess[batch], strict=True):
            frame -= frame_excess * ramp(frame, noise, noise + (peak - noise) / 4 + 1e-6)

    in_batches(correct_batch, len(frames))
