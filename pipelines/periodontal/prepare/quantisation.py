"""Truncated-logarithm quantisation, slice by slice (paper, 5.3)."""

import numpy as np

from pipelines.periodontal.prepare.batches import in_batches
from pipelines.periodontal.prepare.percentiles import percentiles_of_each
from pipelines.periodontal.vocabulary import Bytes, Floats

# A fifth of the region is air, so its 10th percentile is the middle of the histogram's low mode: the noise.
# The paper's upper limit is the maximum, which one glint would set.
LIMIT_PERCENTILES = (10, 99)


def quantise(regions: Floats) -> Bytes:
    """Map each log-scaled region of interest from its noise level to its brightest tissue onto 0–255."""
    levels = np.empty(regions.shape, np.uint8)

    def quantise_batch(batch: slice) -> None:
        noise, brightest = percentiles_of_each(regions[batch, ::2, ::3], *LIMIT_PERCENTILES)
        scaled = regions[batch] - noise
        scaled *= 255 / np.maximum(brightest - noise, 1e-6)
        levels[batch] = scaled.clip(0, 255, out=scaled)

    in_batches(quantise_batch, len(regions))
    return levels
