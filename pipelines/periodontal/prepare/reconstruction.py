"""From raw interference spectra to depth profiles."""

from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from pipelines.images import Spacing
from pipelines.periodontal.prepare.batches import in_batches
from pipelines.periodontal.prepare.resampling import Grid, resample
from pipelines.periodontal.vocabulary import Floats


def reconstruct_on_grid(spectra: NDArray[Any], spacing: Spacing) -> tuple[Floats, Grid]:
    """Each B-scan is resampled as soon as it is made: at full size they would outweigh the spectra."""
    b_scans, samples, a_lines = spectra.shape
    grid, source = Grid((samples // 2, a_lines), spacing), _source_spectrum(spectra)
    frames = np.empty((b_scans, grid.rows, grid.columns), np.float32)

    def reconstruct_batch(batch: slice) -> None:
        for fringes, frame in zip(spectra[batch], frames[batch], strict=True):
            frame[:] = resample(reconstruct(fringes[None], source), grid)[0]

    in_batches(reconstruct_batch, b_scans)
    return frames, grid


def reconstruct(spectra: NDArray[Any], source: Floats | None = None) -> Floats:
    """Linear amplitudes, half as many as the spectral samples along axis 1 (even in wavenumber)."""
    samples = spectra.shape[1]
    fringes = spectra - (_source_spectrum(spectra) if source is None else source)
    fringes *= np.hanning(samples).astype(np.float32)[:, None]
    return np.asarray(np.abs(scipy.fft.rfft(fringes, axis=1)[:, : samples // 2]), np.float32)


def _source_spectrum(spectra: NDArray[Any]) -> Floats:
    """Fringes average out over a scan of tissue, so the mean spectrum is the source's own."""
    return np.asarray(spectra.mean(axis=(0, 2), dtype=np.float64), np.float32)[:, None]
