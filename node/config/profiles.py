"""Device profiles: what DICOM cannot say about a scanner or a camera."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, create_model

from dicom_io.errors import InputError
from pipelines.images import Volume
from pipelines.interface import Pipeline
from pipelines.registry import PIPELINES
from pipelines.sites import SettingsT


class SpacingMm(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    depth: PositiveFloat  # optical path in air
    a_line: PositiveFloat
    b_scan: PositiveFloat | None = None


_STRICT = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
_FIGURES: dict[str, Any] = {
    quantity.key: (PositiveFloat | None, None) for each in PIPELINES.values() for quantity in each.quantities
}
# As `gumline evaluate` finds it in the site's own repeat scans. Less is not called a change.
Repeatability = create_model("Repeatability", __config__=_STRICT, __module__=__name__, **_FIGURES)
_TABLES: dict[str, Any] = {
    **{name: (each.settings_type, each.settings_type()) for name, each in PIPELINES.items()},
    "repeatability": (Repeatability, Repeatability()),
}

if TYPE_CHECKING:
    PipelineName = str

    class _PipelineTables(BaseModel):
        repeatability: BaseModel = Repeatability()
else:
    PipelineName = Literal[tuple(PIPELINES)]
    _PipelineTables = create_model("_PipelineTables", **_TABLES)


class Profile(_PipelineTables):
    """It applies when all of `sender`, `manufacturer` and `model` that it gives match."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    sender: str | None = None
    manufacturer: str | None = None
    model: str | None = None

    pipeline: PipelineName | None = None
    depth_axis: Literal["rows", "columns"] = "rows"
    spacing_mm: SpacingMm | None = None

    @property
    def declares_oct(self) -> bool:
        return self.pipeline is not None and PIPELINES[self.pipeline].takes is Volume

    @property
    def expects_oct(self) -> bool:
        """Whether a grey picture, which has no header to say so, is a B-scan."""
        return self.declares_oct or self.spacing_mm is not None

    def settings_of(self, pipeline: Pipeline[SettingsT]) -> SettingsT:
        settings: SettingsT = getattr(self, pipeline.name)
        return settings

    def with_setting(self, key: str, value: object) -> Self:
        """In each pipeline's table that has the key."""
        tables = {
            name: self.settings_of(each).model_copy(update={key: value})
            for name, each in PIPELINES.items()
            if key in each.settings_type.model_fields
        }
        return self.model_copy(update=tables)


DEFAULT_PROFILE = Profile(name="default")


def check_files(profiles: Iterable[Profile]) -> None:
    """Before any scan depends on them."""
    for profile in profiles:
        for key, value in (item for each in PIPELINES.values() for item in profile.settings_of(each)):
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
