"""Values that are followed over time, and summed up over a visit."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from pipelines.findings import Measure, Measurement
from pipelines.teeth import Surface, Tooth

SettingsT = TypeVar("SettingsT", bound=BaseModel)


@dataclass(frozen=True)
class Assessment(Generic[SettingsT]):
    """What stands of one image's findings, and the site that it shows."""

    measurements: tuple[Measurement, ...]  # the headline first
    details: dict[str, Any]
    settings: SettingsT
    tooth: Tooth | None
    surface: Surface | None
    is_by_hand: bool

    def find(self, measure: Measure, region_key: str) -> Measurement | None:
        return next((each for each in self.measurements if each.key == (region_key, measure.key)), None)


@dataclass(frozen=True)
class Quantity:
    key: str  # in a profile's `repeatability`
    is_main: bool = True  # its refusals are listed, and its pictures are shown side by side
    subject: str = ""  # tells apart, in a title, quantities that share a measure


@dataclass(frozen=True)
class SiteValue:
    quantity: Quantity
    tooth: Tooth | None  # for a whole photo, the one that it names: only that tells its view
    surface: Surface | None
    measurement: Measurement  # values are compared only within one measure
    is_off_centre: bool = False  # a tooth at a photo's side, of which the view shows more or less


@dataclass(frozen=True)
class CoverageRow:
    """Of a trial's coverage.csv."""

    cells: dict[str, object]  # by column
    sources: frozenset[int]  # the indices of the assessments whose values it holds
