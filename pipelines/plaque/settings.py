"""The `[profiles.plaque]` table of a site file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Disclosed = Literal["yes", "no", "unknown"]
LEAST_THRESHOLD = 1.5  # below it, the network alone would make plaque


class Settings(BaseModel):
    """The defaults need no calibration. `gumline calibrate plaque` prints the two numbers for a camera."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    disclosed: Disclosed = "unknown"  # whether the plaque was stained with dye
    divergence_threshold: float = Field(default=3.5, ge=LEAST_THRESHOLD)  # a tooth is plaque above it
    enamel_red_to_green: float | None = Field(default=None, ge=0)  # of clean enamel on this camera
