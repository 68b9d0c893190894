"""From a visit's stored photos to the values of each site, the mouth's mean and a trial's coverage."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from pipelines.plaque.measure.mouth import MouthMean, SurfaceScore, mouth_means
from pipelines.plaque.settings import Settings
from pipelines.sites import Assessment, CoverageRow, Quantity, SiteValue

PHOTO_KEY, NAMED_TOOTH_KEY = "photo", "central-tooth"  # of regions
TOOTH_BQI = Quantity("tooth_bqi_points", subject="this tooth")
PHOTO_BQI = Quantity("bqi_points", is_main=False, subject="whole photo")


def site_values(photo: Assessment[Settings]) -> Iterator[SiteValue]:
    headline, named, surface = photo.measurements[0], photo.tooth, photo.surface
    teeth = photo.details.get("teeth", ())
    if of_named := photo.find(headline.measure, NAMED_TOOTH_KEY):
        yield SiteValue(TOOTH_BQI, named, surface, of_named, any("off_centre" in each for each in teeth))
    # A refusal has only its headline, whose reason holds for the whole photo too.
    yield SiteValue(PHOTO_BQI, named, surface, photo.find(headline.measure, PHOTO_KEY) or headline)
    central = {each.get("number") for each in teeth if each["central"]}
    for each in photo.measurements:
        if each.tooth and each.tooth != named:
            yield SiteValue(TOOTH_BQI, each.tooth, surface, each, str(each.tooth) not in central)


def means_of(photos: Sequence[Assessment[Settings]], teeth: Sequence[str]) -> tuple[MouthMean, ...]:
    """Over the tooth that each photo names, and those that a reviewer numbered."""
    scores = [
        SurfaceScore(
            str(each.tooth), each.measurement.value, photo.settings.disclosed, each.surface, photo.is_by_hand
        )
        for photo in photos
        for each in site_values(photo)
        if each.quantity == TOOTH_BQI
    ]
    return mouth_means(scores, teeth)


def describe_mean(mean: Mapping[str, Any]) -> str:
    dye = {"yes": "disclosed", "no": "not disclosed", "unknown": "disclosure unknown"}[mean["disclosed"]]
    by_hand = f", graded by hand: {mean['by_hand']}" if mean.get("by_hand") else ""
    bqi = mean["bqi"]
    value = "not measured" if bqi is None else f"{bqi:g} % (tooth surfaces: {mean['surfaces']}{by_hand})"
    missing = f" Missing: {', '.join(mean['missing_teeth'])}." if mean["missing_teeth"] else ""
    return f"Mean BQI of the mouth, {dye}: {value}.{missing}"


def coverage_rows(photos: Sequence[Assessment[Settings]], teeth: Sequence[str]) -> Iterator[CoverageRow]:
    for disclosed in sorted({photo.settings.disclosed for photo in photos}):
        alike = {index: photo for index, photo in enumerate(photos) if photo.settings.disclosed == disclosed}
        values = [(index, each) for index, photo in alike.items() for each in site_values(photo)]
        whole = [(index, each) for index, each in values if each.quantity == PHOTO_BQI]
        yield _coverage(whole, disclosed=disclosed, basis="photos")
        chosen = [
            (index, each)
            for index, each in values
            if each.quantity == TOOTH_BQI and (not teeth or str(each.tooth) in teeth)
        ]
        if chosen or teeth:
            missing = means_of(list(alike.values()), teeth)[0].missing_teeth if chosen else teeth
            yield _coverage(chosen, disclosed=disclosed, basis="teeth", missing_teeth=" | ".join(missing))


def _coverage(values: Sequence[tuple[int, SiteValue]], **cells: object) -> CoverageRow:
    """Several photos of one place are averaged first. A photo that names no tooth is a place of its own."""
    by_place: dict[object, list[float]] = defaultdict(list)
    for index, each in values:
        if (bqi := each.measurement.value) is not None:
            by_place[(each.tooth, each.surface) if each.tooth else index].append(bqi)
    bqis = [fmean(each) for each in by_place.values()]
    cells |= {
        "count": len(bqis),
        "total_coverage": round(sum(bqis), 1) if bqis else None,
        "mean_coverage": round(fmean(bqis), 1) if bqis else None,
        "not_measured": sum(each.measurement.value is None for _, each in values),
    }
    return CoverageRow(
        cells, frozenset(index for index, each in values if each.measurement.value is not None)
    )
