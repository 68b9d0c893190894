"""The pipelines. Each is a folder with the modules `pipeline`, `settings` and `edits`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from pydantic import BaseModel

from pipelines.editing import Editor
from pipelines.findings import Concept, Findings, Skip
from pipelines.images import Context, Image, Photo, Volume


@dataclass(frozen=True)
class Pipeline:
    name: str
    title: str
    takes: type[Image]
    is_of_named_tooth: Callable[[Concept], bool]  # whether a region lies on the one tooth that a source names

    def analyse(
        self, image: Image, settings: BaseModel, context: Context, edits: Mapping[str, Any]
    ) -> Findings | Skip:
        findings: Findings | Skip = self._module().analyse(image, settings, context, self.parse_edits(edits))
        return findings

    def open_editor(self, image: Image, settings: BaseModel, context: Context) -> Editor:
        editor: Editor = self._module().open_editor(image, settings, context)
        return editor

    def parse_edits(self, edits: Mapping[str, Any]) -> BaseModel:
        model: type[BaseModel] = import_module(f"pipelines.{self.name}.edits").Edits
        return model.model_validate(edits)

    def refuse(self, reason: str) -> Findings:
        """Findings without a number, for B-scans that make no volume. Only a pipeline of volumes needs it."""
        findings: Findings = self._module().refuse(reason)
        return findings

    def warm_up(self) -> None:
        self._module().warm_up()

    def _module(self) -> ModuleType:
        """Imported on first use: loading torch takes seconds."""
        return import_module(f"pipelines.{self.name}.pipeline")


PIPELINES = {
    pipeline.name: pipeline
    for pipeline in (
        Pipeline("periodontal", "Periodontal OCT", Volume, lambda region: True),
        Pipeline("plaque", "Plaque photo", Photo, lambda region: region.key == "central-tooth"),
    )
}


def pipeline_for(image_type: type[Image]) -> Pipeline:
    return next(pipeline for pipeline in PIPELINES.values() if pipeline.takes is image_type)
