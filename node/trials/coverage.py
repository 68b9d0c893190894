"""coverage.csv: a subject's total and mean plaque coverage at each visit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from node.results.sites import Quantity, SiteValue, site_values
from node.store.tables import Review
from node.trials.cells import METHOD_COLUMNS, VISIT_COLUMNS, Cells, Naming
from node.trials.reading import DatedVisit, Entry
from pipelines.plaque.measure.mouth import SurfaceScore, mouth_means

COLUMNS = (
    *VISIT_COLUMNS,
    *("disclosed", "basis", "count", "total_coverage", "mean_coverage"),
    *("photos", "unsigned", "not_measured", "missing_teeth"),
    *METHOD_COLUMNS,
)


@dataclass(frozen=True)
class _Score:
    entry: Entry
    value: SiteValue

    @property
    def place(self) -> object:
        """A photo that names no tooth counts as a view of its own."""
        return (self.value.tooth, self.value.surface) if self.value.tooth else self.entry.result.id


def coverage_rows(dated: DatedVisit, naming: Naming, mouth_teeth: Sequence[str]) -> Iterator[Cells]:
    by_disclosure: dict[str, list[_Score]] = defaultdict(list)
    for entry in dated.entries:
        if (record := entry.standing) and record.pipeline == "plaque":
            by_disclosure[record.profile.plaque.disclosed] += (
                _Score(entry, each) for each in site_values(record)
            )
    for disclosed, scores in sorted(by_disclosure.items()):
        shared = naming.visit(dated) | {"disclosed": disclosed}
        photos = [each for each in scores if each.value.quantity is Quantity.PHOTO_BQI]
        yield shared | {"basis": "photos"} | _summary(photos, naming)
        teeth = [
            each
            for each in scores
            if each.value.quantity is Quantity.TOOTH_BQI
            and (not mouth_teeth or str(each.value.tooth) in mouth_teeth)
        ]
        if teeth or mouth_teeth:
            missing = " | ".join(_missing_teeth(teeth, mouth_teeth))
            yield shared | {"basis": "teeth", "missing_teeth": missing} | _summary(teeth, naming)


def _missing_teeth(teeth: Sequence[_Score], mouth_teeth: Sequence[str]) -> Sequence[str]:
    values = [each.value for each in teeth]
    scores = [SurfaceScore(str(each.tooth), each.measurement.value, surface=each.surface) for each in values]
    return mouth_means(scores, mouth_teeth)[0].missing_teeth if scores else mouth_teeth


def _summary(scores: Sequence[_Score], naming: Naming) -> Cells:
    """Several photos of one place are averaged first, so that each place counts once."""
    by_place, used = defaultdict(list), {}
    for score in scores:
        if (bqi := score.value.measurement.value) is not None:
            by_place[score.place].append(bqi)
            used[score.entry.result.id] = score.entry
    bqis = [fmean(each) for each in by_place.values()]
    methods = [naming.method(each) for each in used.values()]
    return {
        "count": len(bqis),
        "total_coverage": round(sum(bqis), 1) if bqis else None,
        "mean_coverage": round(fmean(bqis), 1) if bqis else None,
        "photos": len(used),
        "unsigned": sum(each.result.review is not Review.SIGNED for each in used.values()),
        "not_measured": sum(each.value.measurement.value is None for each in scores),
        **{column: _listed({each[column] for each in methods}) for column in METHOD_COLUMNS},
    }


def _listed(names: set[str]) -> str:
    """A mixture must show, even of some calibration and none."""
    return " | ".join(sorted(each or "none" for each in names)) if any(names) else ""
