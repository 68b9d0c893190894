"""The `[profiles.periodontal]` table of a site file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from pipelines.paths import SitePath

IntensityScale = Literal["linear", "log"]


class Settings(BaseModel):
    """What DICOM cannot say about a scanner and how it is held."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    raw_spectra: bool = False  # frames hold fringes, evenly spaced in wavenumber, instead of depth profiles
    intensity_scale: IntensityScale | None = None  # None: told from the speckle
    calibration: SitePath | None = None  # written by `gumline calibrate periodontal`
    weights: SitePath | None = None  # written by `gumline train`
    mesial_side: Literal["first", "last"] | None = None  # the B-scan that lies nearest the midline
    surface: Literal["buccal", "lingual"] | None = None
