"""A scanner's calibration file, and where it puts each sample."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from pipelines.images import Spacing
from pipelines.periodontal.prepare.rectification import Rectification
from pipelines.periodontal.settings import IntensityScale
from pipelines.periodontal.vocabulary import Floats

SCALE_TOLERANCE = 0.2


class Calibration(BaseModel):
    """Either part may be absent. The rectification is fitted again on loading, which takes milliseconds."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    grid: list[tuple[float, float, float, float]] | None = None  # A-line, B-scan, x mm, y mm
    energy: list[list[float]] | None = None
    intensity_scale: IntensityScale | None = None  # of the flat scan, and so of the scans that `energy` suits
    scan_size: tuple[int, int] | None = None  # B-scans and A-lines of the flat scan

    @classmethod
    def load(cls, path: Path | None) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes()) if path else cls()
        except ValidationError as error:
            raise ValueError(
                f"{path} is not a calibration. Make it with `gumline calibrate periodontal`."
            ) from error

    @cached_property
    def rectification(self) -> Rectification | None:
        return Rectification(*np.hsplit(np.array(self.grid), 2)) if self.grid else None

    @property
    def digest(self) -> str | None:
        if self.grid or self.energy:
            return f"sha256:{hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]}"
        return None

    def suits(self, b_scans: int, a_lines: int, spacing: Spacing) -> bool:
        """Whether the scan was taken with the field and sampling that were calibrated."""
        if self.scan_size not in (None, (b_scans, a_lines)):
            return False
        if not self.grid:
            return True
        last_a_line, last_b_scan, *_ = np.max(self.grid, axis=0)
        field_mm = (a_lines - 1) * spacing.a_line_mm
        rectified_mm = np.median(np.diff(self.locate(np.tile([0, field_mm], (b_scans, 1)), spacing)[..., 0]))
        ratios = np.array([rectified_mm / field_mm, last_a_line / a_lines, last_b_scan / b_scans])
        return bool(np.all(np.abs(ratios - 1) < SCALE_TOLERANCE))

    def locate(self, nominal_mm: Floats, spacing: Spacing) -> Floats:
        """True (x, y) for positions along each B-scan, given as (B-scans, n). NaN stays NaN."""
        b_scan = np.broadcast_to(np.arange(len(nominal_mm))[:, None], nominal_mm.shape)
        if not self.rectification:
            return np.stack([nominal_mm, b_scan * (spacing.b_scan_mm or np.nan)], axis=-1)
        located, known = np.full((*nominal_mm.shape, 2), np.nan), np.isfinite(nominal_mm)
        located[known] = self.rectification.to_scan_mm(
            np.stack([nominal_mm / spacing.a_line_mm, b_scan], -1)[known]
        )
        return located
