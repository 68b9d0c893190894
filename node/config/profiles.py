"""Device profiles: what DICOM cannot say about a scanner or a camera."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat

from dicom_io.errors import InputError
from pipelines.periodontal.settings import Settings as PeriodontalSettings
from pipelines.plaque.settings import Settings as PlaqueSettings


class SpacingMm(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    depth: PositiveFloat  # optical path in air
    a_line: PositiveFloat
    b_scan: PositiveFloat | None = None


class Repeatability(BaseModel):
    """As `gumline evaluate` finds it in the site's own repeat scans. Less is not called a change."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    distance_mm: PositiveFloat | None = None
    bone_level_mm: PositiveFloat | None = None
    bqi_points: PositiveFloat | None = None  # of a whole photo
    tooth_bqi_points: PositiveFloat | None = None


class Profile(BaseModel):
    """It applies when all of `sender`, `manufacturer` and `model` that it gives match."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    sender: str | None = None
    manufacturer: str | None = None
    model: str | None = None

    pipeline: Literal["periodontal", "plaque"] | None = None
    depth_axis: Literal["rows", "columns"] = "rows"
    spacing_mm: SpacingMm | None = None
    periodontal: PeriodontalSettings = PeriodontalSettings()
    plaque: PlaqueSettings = PlaqueSettings()
    repeatability: Repeatability = Repeatability()

    @property
    def expects_oct(self) -> bool:
        """Whether a grey picture, which has no header to say so, is a B-scan."""
        return self.pipeline == "periodontal" or self.spacing_mm is not None


DEFAULT_PROFILE = Profile(name="default")


def check_files(profiles: Iterable[Profile]) -> None:
    """Before any scan depends on them."""
    for profile in profiles:
        for key, value in (*profile.periodontal, *profile.plaque):
            if isinstance(value, Path) and not value.is_file():
                raise InputError(
                    f"The profile '{profile.name}' names {value} as its {key}, and there is no such file."
                )


def profiles_for_files(profiles: Sequence[Profile], name: str | None) -> list[Profile]:
    """A file has no sender, so a profile that goes by one must be asked for, or declined, by name."""
    if name is None:
        if by_sender := [profile.name for profile in profiles if profile.sender]:
            choices = ", ".join((*by_sender, DEFAULT_PROFILE.name))
            raise InputError(
                f"Files have no sender to choose a profile by: give --profile with one of {choices}."
            )
        chosen = list(profiles)
    elif named := next((each for each in (*profiles, DEFAULT_PROFILE) if each.name == name), None):
        chosen = [named.model_copy(update=dict.fromkeys(("sender", "manufacturer", "model")))]
    else:
        raise InputError(f"There is no profile named '{name}': give the site file that has it with --config.")
    check_files(chosen)
    return chosen


def choose_profile(profiles: Iterable[Profile], *, sender: str, manufacturer: str, model: str) -> Profile:
    """The first that matches, whatever the case of the letters."""
    for profile in profiles:
        pairs = ((profile.sender, sender), (profile.manufacturer, manufacturer), (profile.model, model))
        if all(wanted is None or wanted.strip().casefold() == given.casefold() for wanted, given in pairs):
            return profile
    return DEFAULT_PROFILE
