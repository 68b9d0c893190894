"""From raw interference spectra to depth profiles."""

from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from pipelines.periodontal.vocabulary import Floats


def reconstruct(spectra: NDArray[Any]) -> Floats:
    """Linear amplitudes, half as many as the spectral samples along axis 1 (even in wavenumber).

    Fringes average out over a scan of tissue, so the mean spectrum is the source's own, and is removed.
    """
    b_scans, samples, a_lines = spectra.shape
    source = spectra.mean(axis=(0, 2), dtype=np.float64).astype(np.float32)[:, None]
    window = np.hanning(samples).astype(np.float32)[:, None]
    amplitudes = np.empty((b_scans, samples // 2, a_lines), np.float32)
    for fringes, frame in zip(spectra, amplitudes, strict=True):
        np.abs(scipy.fft.rfft((fringes - source) * window, axis=0)[: samples // 2], out=frame)
    return amplitudes
