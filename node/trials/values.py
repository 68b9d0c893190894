"""values.csv: a row for each value, before and after correction, and one for each result that has none."""

from collections.abc import Iterator, Sequence

from node.results.record import ScanRecord
from node.store.tables import WITHDRAWN, InputState, ResultState, Revision
from node.trials.cells import METHOD_COLUMNS, VISIT_COLUMNS, Cells, Naming
from node.trials.reading import DatedVisit, ExportedResult
from pipelines.findings import Measurement, Status

COLUMNS = (
    *VISIT_COLUMNS,
    *("result", "revision", "acquired", "pipeline", "tooth", "surface", "region", "region_name"),
    *("measure", "unit", "automatic", "value", "uncertainty", "correction", "status", "reason"),
    *("review", "corrected_by", "signed_by", "signed_at", "rejected_by"),
    *METHOD_COLUMNS,
)


def value_rows(dated: DatedVisit, naming: Naming) -> Iterator[Cells]:
    of_visit = naming.visit(dated)
    for entry in dated.entries:
        shared = {**of_visit, "result": naming.result(entry.result), **naming.method(entry)}
        if record := entry.record:
            shared |= _about(record) | _review(entry, record, naming)
        # A record has no details once its images can no longer be read, or are no longer a pipeline's.
        if record and entry.standing and record.details:
            yield from (shared | each for each in _values(record))
        else:
            yield shared | _why_no_value(entry, naming)


def _about(record: ScanRecord) -> Cells:
    header = record.header
    return {
        "revision": record.revision.number,
        "acquired": header.acquired,
        "pipeline": record.pipeline,
        "tooth": header.tooth,
        "surface": record.assessment.surface,
    }


def _review(entry: ExportedResult, record: ScanRecord, naming: Naming) -> Cells:
    revisions = entry.result.revisions
    cells: Cells = {
        "review": "refiled" if entry.source.state is InputState.REFILED else entry.result.review,
        "corrected_by": " ".join(filter(None, map(naming.grader, _correctors(revisions)))),
    }
    if record.revision.withdrawal:
        cells["rejected_by"] = naming.grader(entry.result.last_reviewer)
    elif signatures := record.revision.signatures:
        cells |= {
            "signed_by": naming.grader(entry.result.last_reviewer),
            "signed_at": signatures[-1].at.isoformat(),
        }
    return cells


def _correctors(revisions: Sequence[Revision]) -> list[str | None]:
    """Those who changed the corrections since there last were none."""
    authors: list[str | None] = []
    before = None
    for revision in revisions:
        corrections = revision.record["corrections"]
        if not any(corrections.values()):
            authors.clear()
        elif corrections != before and revision.author not in authors:
            authors.append(revision.author)
        before = corrections
    return authors


def _values(record: ScanRecord) -> Iterator[Cells]:
    automatic = {each.key: each for each in record.automatic}
    for each in record.measurements:
        before = automatic.pop(each.key, None)
        automatic_value = before.value if before else None
        yield _what(record, each) | {
            "automatic": automatic_value,
            "value": each.value,
            "uncertainty": each.uncertainty,
            "correction": _correction(automatic_value, each.value),
            "status": Status.NOT_MEASURED if each.value is None else Status.MEASURED,
            "reason": each.absent_reason,
        }
    for each in automatic.values():
        if each.value is not None:
            yield _what(record, each) | {
                "automatic": each.value,
                "correction": _correction(each.value, None),
                "status": Status.NOT_MEASURED,
                "reason": record.reason,
            }


def _what(record: ScanRecord, measurement: Measurement) -> Cells:
    return {
        "tooth": record.tooth_of(measurement),
        "region": measurement.region.key,
        "region_name": measurement.region.name,
        "measure": measurement.measure.key,
        "unit": measurement.measure.unit,
    }


def _correction(automatic: float | None, value: float | None) -> str:
    if automatic == value:
        return "none"
    return "added" if automatic is None else "dropped" if value is None else "changed"


def _why_no_value(entry: ExportedResult, naming: Naming) -> Cells:
    result, withdrawal = entry.result, entry.record.revision.withdrawal if entry.record else None
    if withdrawal or result.status == WITHDRAWN:
        return {"status": WITHDRAWN, "reason": naming.free_text(withdrawal)}
    if result.state is not ResultState.DONE:
        return {"status": "analysing"}
    return {"status": result.status, "reason": naming.free_text(result.reason)}
