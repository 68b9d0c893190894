"""Optical rectification: a radial and tangential lens model, then a thin-plate spline (paper, 5.1)."""

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import least_squares

from pipelines.periodontal.vocabulary import Floats

FEWEST_POINTS = 12
WORST_MISFIT_MM = 0.25  # of the lens model alone; the spline would bend to a mistyped point without a sign
SPLINE_SMOOTHING = 0.002  # grid points are found to a fraction of a pixel, not exactly


class Rectification:
    """Maps (A-line, B-scan) numbers to the millimetres of the grid that it was fitted on."""

    def __init__(self, pixels: Floats, grid_mm: Floats) -> None:
        if len(np.unique(pixels, axis=0)) < FEWEST_POINTS or np.linalg.matrix_rank(grid_mm - grid_mm[0]) < 2:
            raise ValueError(
                f"The grid needs at least {FEWEST_POINTS} different points, not all on one line."
            )
        self._centre, self._radius = pixels.mean(axis=0), np.ptp(pixels, axis=0).max() / 2
        self._lens = least_squares(lambda lens: self._affine_misfit(lens, pixels, grid_mm), np.zeros(5)).x
        misfit_mm = np.hypot(*self._affine_misfit(self._lens, pixels, grid_mm).reshape(-1, 2).T)
        if misfit_mm.max() > WORST_MISFIT_MM:
            x, y = pixels[misfit_mm.argmax()]
            raise ValueError(
                f"The grid point at pixel ({x:g}, {y:g}) does not fit the others: check its row."
            )
        self._spline = RBFInterpolator(
            self._undistort(pixels, self._lens), grid_mm, smoothing=SPLINE_SMOOTHING
        )
        self._to_scan_axes, _ = orthogonal_procrustes(grid_mm - grid_mm.mean(axis=0), pixels - self._centre)

    def to_grid_mm(self, pixels: Floats) -> Floats:
        millimetres: Floats = self._spline(self._undistort(pixels, self._lens))
        return millimetres

    def to_scan_mm(self, pixels: Floats) -> Floats:
        """The same, turned so that x runs along the B-scans however the grid lay under the probe."""
        millimetres: Floats = self.to_grid_mm(pixels) @ self._to_scan_axes
        return millimetres

    def _undistort(self, pixels: Floats, lens: Floats) -> Floats:
        k1, k2, k3, p1, p2 = lens
        s, t = ((pixels - self._centre) / self._radius).T
        r2 = s**2 + t**2
        radial = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3
        x = s * radial + 2 * p1 * s * t + p2 * (r2 + 2 * s**2)
        y = t * radial + 2 * p2 * s * t + p1 * (r2 + 2 * t**2)
        return np.column_stack([x, y])

    def _affine_misfit(self, lens: Floats, pixels: Floats, grid_mm: Floats) -> Floats:
        design = np.column_stack([self._undistort(pixels, lens), np.ones(len(pixels))])
        return np.ravel(design @ np.linalg.lstsq(design, grid_mm)[0] - grid_mm)
