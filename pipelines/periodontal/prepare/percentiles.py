"""Percentiles of each picture in a stack."""

import numpy as np

from pipelines.periodontal.vocabulary import Floats


def percentiles_of_each(pictures: Floats, *percents: float) -> Floats:
    """(percents, pictures, 1, 1). As `np.percentile`, whose selection is several times slower than a sort."""
    ordered = np.sort(pictures.reshape(len(pictures), -1), axis=1).T
    ranks = np.array(percents) / 100 * (len(ordered) - 1)
    below, above = ordered[np.floor(ranks).astype(int)], ordered[np.ceil(ranks).astype(int)]
    return np.asarray(below + (above - below) * (ranks % 1)[:, None], pictures.dtype)[..., None, None]
