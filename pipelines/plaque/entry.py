"""The plaque pipeline, as the node sees it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pipelines.editing import Editor
from pipelines.findings import Concept, EditingState, Findings, Skip
from pipelines.images import Context, Photo
from pipelines.interface import Pipeline
from pipelines.plaque import visits
from pipelines.plaque.edits import Edits
from pipelines.plaque.settings import Settings
from pipelines.sites import Assessment, CoverageRow, SiteValue


class Plaque(Pipeline[Settings]):
    name, title, takes = "plaque", "Plaque photo", Photo
    settings_type, edits_type = Settings, Edits
    quantities = (visits.TOOTH_BQI, visits.PHOTO_BQI)
    threshold_field, grades_by_hand = "divergence_threshold", True

    def analyse(self, image: Photo, settings: Settings, context: Context) -> Findings | Skip:
        from pipelines.plaque.pipeline import analyse

        return analyse(image, settings, context)

    def warm_up(self) -> None:
        from pipelines.plaque.pipeline import warm_up

        warm_up()

    def is_of_named_tooth(self, region: Concept) -> bool:
        return region.key == visits.NAMED_TOOTH_KEY

    def site_values(self, found: Assessment[Settings]) -> Iterable[SiteValue]:
        return visits.site_values(found)

    def mouth_means(
        self, measured: Sequence[Assessment[Settings]], teeth: Sequence[str]
    ) -> Iterable[dict[str, Any]]:
        return map(asdict, visits.means_of(measured, teeth))

    def describe_mean(self, mean: Mapping[str, Any]) -> str:
        return visits.describe_mean(mean)

    def mean_cells(self, mean: Mapping[str, Any]) -> dict[str, object]:
        return {
            "disclosed": mean["disclosed"],
            "mean_bqi": mean["bqi"],
            "surfaces": mean["surfaces"],
            "missing_teeth": ", ".join(mean["missing_teeth"]),
        }

    def coverage_rows(
        self, standing: Sequence[Assessment[Settings]], teeth: Sequence[str]
    ) -> Iterable[CoverageRow]:
        return visits.coverage_rows(standing, teeth)

    def open_editor(self, image: Photo, settings: Settings, context: Context, state: EditingState) -> Editor:
        from pipelines.plaque.editing.editor import reopen

        return reopen(image, settings, context, state)

    def warm_up_editor(self) -> None:
        import pipelines.plaque.editing.editor  # noqa: F401

    def outline(self, image: Photo, settings: Settings, context: Context) -> EditingState:
        from pipelines.plaque.pipeline import outline

        return outline(image, settings, context)

    def relabels(self, edits: Mapping[str, Any]) -> bool:
        return any(step["kind"] in ("flip", "brush") for step in edits.get("steps", ()))

    def fitting_command(self, folder: Path, site_file: Path, profile_name: str) -> Sequence[str | Path]:
        return "calibrate", self.name, folder / "photos", "--masks", folder / "masks"


PLAQUE = Plaque()
