"""coverage.csv: a subject's total and mean coverage at each visit."""

from collections.abc import Iterator, Sequence

from node.store.tables import Review
from node.trials.cells import METHOD_COLUMNS, VISIT_COLUMNS, Cells, Naming
from node.trials.reading import DatedVisit, ExportedResult
from pipelines.registry import PIPELINES

COLUMNS = (
    *VISIT_COLUMNS,
    *("disclosed", "basis", "count", "total_coverage", "mean_coverage"),
    *("photos", "unsigned", "not_measured", "missing_teeth"),
    *METHOD_COLUMNS,
)


def coverage_rows(dated: DatedVisit, naming: Naming, mouth_teeth: Sequence[str]) -> Iterator[Cells]:
    standing = [(entry, record) for entry in dated.entries if (record := entry.standing)]
    for name, pipeline in PIPELINES.items():
        own = [(entry, record.assessment) for entry, record in standing if record.pipeline == name]
        for row in pipeline.coverage_rows([assessment for _, assessment in own], mouth_teeth):
            yield naming.visit(dated) | row.cells | _origin([own[at][0] for at in row.sources], naming)


def _origin(used: Sequence[ExportedResult], naming: Naming) -> Cells:
    methods = [naming.method(each) for each in used]
    return {
        "photos": len(used),
        "unsigned": sum(each.result.review is not Review.SIGNED for each in used),
        **{column: _listed({each[column] for each in methods}) for column in METHOD_COLUMNS},
    }


def _listed(names: set[str]) -> str:
    """A mixture must show, even of some calibration and none."""
    return " | ".join(sorted(each or "none" for each in names)) if any(names) else ""
