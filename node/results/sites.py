"""Which of a result's values can be followed over time, and the site that each is of."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from node.results.record import ScanRecord
from pipelines.findings import Measure, Measurement
from pipelines.periodontal.measures import BONE_LEVEL
from pipelines.teeth import Surface, Tooth

_PHOTO, _CENTRAL_TOOTH = "photo", "central-tooth"  # regions
_NO_BONE_LEVEL = "The CEJ or the crest is not visible in enough of the scan."


class Quantity(StrEnum):
    """Each value is a key of a profile's `repeatability`."""

    DISTANCE = "distance_mm"
    BONE_LEVEL = "bone_level_mm"
    TOOTH_BQI = "tooth_bqi_points"
    PHOTO_BQI = "bqi_points"


@dataclass(frozen=True)
class SiteValue:
    quantity: Quantity
    tooth: Tooth | None  # for a whole photo, the one that it names: only that tells its view
    surface: Surface | None
    measurement: Measurement  # its measure's key tells states of disclosure apart
    is_off_centre: bool = False  # a tooth at a photo's side, of which the view shows more or less


def site_values(record: ScanRecord) -> list[SiteValue]:
    """The named tooth's first, or else the headline's."""
    return list(_of_photo(record) if record.pipeline == "plaque" else _of_volume(record))


def surface_of(record: ScanRecord) -> Surface | None:
    """A scanner's profile can say it for images that do not."""
    return record.header.surface or (
        None if record.pipeline == "plaque" else record.profile.periodontal.surface
    )


def _of_volume(record: ScanRecord) -> Iterator[SiteValue]:
    median, tooth, surface = record.measurements[0], record.header.tooth, surface_of(record)
    yield SiteValue(Quantity.DISTANCE, tooth, surface, median)
    absent = Measurement(BONE_LEVEL, median.region, None, absent_reason=record.reason or _NO_BONE_LEVEL)
    yield SiteValue(
        Quantity.BONE_LEVEL, tooth, surface, _find(record, BONE_LEVEL, median.region.key) or absent
    )


def _of_photo(record: ScanRecord) -> Iterator[SiteValue]:
    headline, named, surface = record.measurements[0], record.header.tooth, surface_of(record)
    teeth = record.details.get("teeth", ())
    if of_named := _find(record, headline.measure, _CENTRAL_TOOTH):
        yield SiteValue(
            Quantity.TOOTH_BQI, named, surface, of_named, any("off_centre" in each for each in teeth)
        )
    # A refusal has only its headline, whose reason holds for the whole photo too.
    yield SiteValue(Quantity.PHOTO_BQI, named, surface, _find(record, headline.measure, _PHOTO) or headline)
    central = {each.get("number") for each in teeth if each["central"]}
    for each in record.measurements:
        if each.tooth and each.tooth != named:
            yield SiteValue(Quantity.TOOTH_BQI, each.tooth, surface, each, str(each.tooth) not in central)


def _find(record: ScanRecord, measure: Measure, region_key: str) -> Measurement | None:
    return next((each for each in record.measurements if each.key == (region_key, measure.key)), None)
