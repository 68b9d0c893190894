"""The periodontal pipeline, as the node sees it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pipelines.editing import Editor
from pipelines.findings import EditingState, Findings, Measurement, Skip
from pipelines.images import Context, Volume
from pipelines.interface import Pipeline
from pipelines.periodontal.edits import Edits
from pipelines.periodontal.measures import BONE_LEVEL
from pipelines.periodontal.settings import Settings
from pipelines.sites import Assessment, Quantity, SiteValue
from pipelines.teeth import Surface

_DISTANCE, _BONE_LEVEL = Quantity("distance_mm"), Quantity("bone_level_mm", is_main=False)
_NO_BONE_LEVEL = "The CEJ or the crest is not visible in enough of the scan."


class Periodontal(Pipeline[Settings]):
    name, title, takes = "periodontal", "Periodontal OCT", Volume
    settings_type, edits_type = Settings, Edits
    quantities = (_DISTANCE, _BONE_LEVEL)

    def analyse(self, image: Volume, settings: Settings, context: Context) -> Findings | Skip:
        from pipelines.periodontal.pipeline import analyse

        return analyse(image, _with_surface(settings, context), context)

    def refuse(self, reason: str) -> Findings:
        from pipelines.periodontal.pipeline import refuse

        return refuse(reason)

    def warm_up(self) -> None:
        from pipelines.periodontal.pipeline import warm_up

        warm_up()

    def check_files(self, settings: Settings) -> None:
        if settings.calibration:
            from pipelines.periodontal.prepare.calibration import Calibration

            Calibration.load(settings.calibration).rectification  # noqa: B018 (fitting it can fail too)
        if settings.weights:
            from pipelines.periodontal.segment.model import load_model

            load_model(settings.weights)

    def usual_surface(self, settings: Settings) -> Surface | None:
        return settings.surface

    def site_values(self, found: Assessment[Settings]) -> Iterator[SiteValue]:
        median = found.measurements[0]
        yield SiteValue(_DISTANCE, found.tooth, found.surface, median)
        bone_level = found.find(BONE_LEVEL, median.region.key) or Measurement(
            BONE_LEVEL, median.region, None, absent_reason=median.absent_reason or _NO_BONE_LEVEL
        )
        yield SiteValue(_BONE_LEVEL, found.tooth, found.surface, bone_level)

    def method_settings(self, settings: Settings) -> dict[str, object]:
        """These change a length as surely as a calibration file does."""
        return settings.model_dump(include={"raw_spectra", "intensity_scale"}, exclude_defaults=True)

    def open_editor(self, image: Volume, settings: Settings, context: Context, state: EditingState) -> Editor:
        from pipelines.periodontal.editing.editor import reopen

        return reopen(image, _with_surface(settings, context), state)

    def warm_up_editor(self) -> None:
        import pipelines.periodontal.editing.editor  # noqa: F401

    def relabels(self, edits: Mapping[str, Any]) -> bool:
        return bool(edits.get("steps"))

    def fitting_command(self, folder: Path, site_file: Path, profile_name: str) -> Sequence[str | Path]:
        return "train", folder, "--config", site_file, "--profile", profile_name, "--out", "site.safetensors"


def _with_surface(settings: Settings, context: Context) -> Settings:
    """The image knows better than the device."""
    return settings.model_copy(update={"surface": context.surface or settings.surface})


PERIODONTAL = Periodontal()
