"""All that the node knows of a pipeline.

Reading a site file loads every pipeline's subclass, so its methods import what is slow when they need it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic

from pydantic import BaseModel

from pipelines.editing import EditError, Editor
from pipelines.findings import Concept, EditingState, Findings, Skip
from pipelines.images import Context, Image
from pipelines.sites import Assessment, CoverageRow, Quantity, SettingsT, SiteValue
from pipelines.teeth import Surface

NO_EDITOR = "This kind of result cannot be corrected: sign it or reject it."


class Pipeline(ABC, Generic[SettingsT]):
    """It must give the first four attributes and `analyse`. The rest is optional."""

    name: str  # of its folder, its table in a profile, and its entry in results.json
    title: str
    takes: type[Image]
    settings_type: type[SettingsT]  # frozen, with a default for each field

    @abstractmethod
    def analyse(self, image: Any, settings: SettingsT, context: Context) -> Findings | Skip:
        """A skip says that the image is not its own, and the next pipeline is asked."""

    def refuse(self, reason: str) -> Findings | Skip:
        """For B-scans that make no volume."""
        return Skip(reason)

    def warm_up(self) -> None:
        """Load what is slow, so that the first image is as quick as the rest."""

    def check_files(self, settings: SettingsT) -> None:
        """Raises ValueError, with a sentence, if a file that the settings name cannot be used."""

    # Values by site, over time and over a visit

    quantities: tuple[Quantity, ...] = ()  # in the order in which they are shown

    def is_of_named_tooth(self, region: Concept) -> bool:
        """Whether the region lies on the one tooth that a source names."""
        return True

    def usual_surface(self, settings: SettingsT) -> Surface | None:
        """For a device's images that name none."""
        return None

    def site_values(self, found: Assessment[SettingsT]) -> Iterable[SiteValue]:
        """The named tooth's first, or else the headline's."""
        headline = found.measurements[0]
        return [SiteValue(each, found.tooth, found.surface, headline) for each in self.quantities[:1]]

    def method_settings(self, settings: SettingsT) -> dict[str, object]:
        """What two values must share to be compared, beside their device and their `Algorithm`."""
        return {}

    def mouth_means(
        self, measured: Sequence[Assessment[SettingsT]], teeth: Sequence[str]
    ) -> Iterable[dict[str, Any]]:
        """A visit's summary over the site's set of teeth, as plain JSON values. They are stored."""
        return ()

    def describe_mean(self, mean: Mapping[str, Any]) -> str:
        """As a sentence."""
        return ", ".join(f"{name} {value}" for name, value in self.mean_cells(mean).items())

    def mean_cells(self, mean: Mapping[str, Any]) -> dict[str, object]:
        """By column of mouths.csv."""
        return dict(mean)

    def coverage_rows(
        self, standing: Sequence[Assessment[SettingsT]], teeth: Sequence[str]
    ) -> Iterable[CoverageRow]:
        return ()

    # Corrections

    edits_type: type[BaseModel] | None = None  # with it comes a folder `page` with editor.js and editor.css
    threshold_field: str | None = None  # of the edits, if its editor is a `SeriesEditor`
    grades_by_hand: bool = False  # photos without a number, with `outline` and the edits' field `by_hand`

    def parse_edits(self, edits: Mapping[str, Any]) -> BaseModel:
        if self.edits_type is None:
            raise EditError(NO_EDITOR)
        return self.edits_type.model_validate(edits)

    def open_editor(self, image: Any, settings: SettingsT, context: Context, state: EditingState) -> Editor:
        """It loads no network, and reads none of the files that the settings name."""
        raise EditError(NO_EDITOR)

    def warm_up_editor(self) -> None:
        """Import it, so that the first result opens as quickly as the rest."""

    def outline(self, image: Any, settings: SettingsT, context: Context) -> EditingState:
        """The network's best guess at an image that it may have skipped."""
        raise EditError(NO_EDITOR)

    def threshold_in(self, edits: Mapping[str, Any]) -> float | None:
        return edits.get(self.threshold_field) if self.threshold_field else None

    def relabels(self, edits: Mapping[str, Any]) -> bool:
        """Whether the reviewer drew or painted, and did not only name, merge or split."""
        return False

    def fitting_command(self, folder: Path, site_file: Path, profile_name: str) -> Sequence[str | Path]:
        """The arguments of the `gumline` command that learns from a folder of exported corrections."""
        return ()
