"""An OCT scanner: what it samples, how sensitive it is, and how it stores a frame."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pipelines.images import Spacing
from pipelines.periodontal.simulator.chance import sometimes
from pipelines.periodontal.vocabulary import Floats

DECADE_DB = {"root": 40, "amplitude": 20, "intensity": 10}  # for a tenfold stored value


@dataclass(frozen=True)
class Scanner:
    b_scans: int = 250
    depth_samples: int = 1024
    a_lines: int = 250
    depth_range_mm: float = 6.4
    field_mm: float = 8.0  # along a B-scan
    sweep_mm: float = 7.5  # across the B-scans
    snr_db: float = 36  # gum at zero delay, over the noise
    roll_off_db_per_mm: float = 1
    slope_loss_db: float = 4  # on a surface at 45° to the beam
    glint_db: float = 10  # the reflection from the first surface, over the gum's signal
    blur_mm: float = 0.015
    speckle: float = 1  # 1 is fully developed; averaging lowers it
    haze_db: float = -35  # multiple scattering, relative to the gum's signal
    artefacts: float = 0.5  # how likely each artefact is
    scale: Literal["log", "root", "amplitude", "intensity"] = "log"
    black_db: float = -8  # the level stored as 0, over the noise
    headroom_db: float = 8  # the level stored as white, over the gum's signal
    bits: Literal[8, 16] = 8

    @property
    def spacing(self) -> Spacing:
        b_scan_mm = self.sweep_mm / self.b_scans if self.b_scans > 1 else None
        return Spacing(self.depth_range_mm / self.depth_samples, self.field_mm / self.a_lines, b_scan_mm)

    @property
    def x_mm(self) -> Floats:
        return np.arange(self.a_lines, dtype=np.float32) * self.spacing.a_line_mm

    @property
    def y_mm(self) -> Floats:
        return (
            (np.arange(self.b_scans, dtype=np.float32) - (self.b_scans - 1) / 2)
            * self.sweep_mm
            / self.b_scans
        )

    @property
    def depth_mm(self) -> Floats:
        return np.arange(self.depth_samples, dtype=np.float32)[:, None] * self.spacing.depth_mm

    @property
    def faintest_db(self) -> float:
        """The level under which storage flattens the signal."""
        if self.scale == "log":
            return max(0, self.black_db)
        return max(0, self.snr_db + self.headroom_db - DECADE_DB[self.scale] * float(np.log10(2**self.bits)))

    def store(self, level_db: Floats) -> NDArray[Any]:
        """Turn levels over the noise into stored values."""
        white_db = self.snr_db + self.headroom_db
        if self.scale == "log":
            share = (level_db - self.black_db) / (white_db - self.black_db)
        else:
            share = np.exp((level_db - white_db) * float(np.log(10) / DECADE_DB[self.scale]))
        return np.asarray((share.clip(0, 1) * (2**self.bits - 1) + 0.5).astype(f"uint{self.bits}"))


def random_scanner(rng: Generator, b_scans: int, sweep_mm: float, depth_pitch_mm: float) -> Scanner:
    field_mm, depth_range_mm, snr_db = (
        rng.triangular(5, 7.5, 12),
        rng.triangular(2.8, 5, 7.5),
        rng.triangular(14, 34, 52),
    )
    scale = rng.choice(["log", *DECADE_DB], p=[0.55, 0.08, 0.27, 0.1])
    return Scanner(
        b_scans=b_scans,
        depth_samples=round(depth_range_mm / depth_pitch_mm),
        a_lines=round(field_mm / rng.uniform(0.028, 0.052)),
        depth_range_mm=depth_range_mm,
        field_mm=field_mm,
        sweep_mm=sweep_mm,
        snr_db=snr_db,
        roll_off_db_per_mm=rng.triangular(0, 0.5, 3.5),
        slope_loss_db=sometimes(rng, 0.7, 0, 16),
        glint_db=rng.uniform(-6, 20),
        blur_mm=rng.triangular(0.005, 0.012, 0.045),
        speckle=rng.uniform(0.25, 1),
        haze_db=rng.uniform(-50, -14),
        artefacts=rng.uniform(0, 0.7),
        scale=scale,
        black_db=rng.uniform(-20, 0) + sometimes(rng, 0.25, 5, 14) * min(1, snr_db / 35),
        headroom_db=rng.uniform(0, 22),
        bits=16 if scale == "intensity" or rng.random() < 0.4 else 8,
    )
