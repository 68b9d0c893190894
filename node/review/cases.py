"""A result as a reviewer finds it."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.records.revisions import latest_scan
from node.records.tables import InputState, Result, ResultKind, ResultState
from node.results.record import Corrections, ScanRecord, Stored
from node.review.editors import Original
from node.review.errors import NotFoundError, StaleError
from node.review.values import values_digest

DELETED = "The images have been deleted from this node, and only the PACS has them now."


@dataclass(frozen=True)
class Case:
    result_id: int
    latest: Stored[ScanRecord] | None  # None if it was skipped or unreadable
    paths: dict[int, Path]  # of its inputs, by id; empty once retention has deleted any
    is_refiled: bool

    @property
    def revision(self) -> int:
        return self.latest.record.revision.number if self.latest else 0

    @property
    def stands(self) -> bool:
        return self.latest is not None and not self.latest.record.revision.withdrawal

    @property
    def has_decision_to_lose(self) -> bool:
        return self.latest is not None and (
            not self.stands or self.latest.record.corrections != Corrections()
        )

    @property
    def standing(self) -> Stored[ScanRecord]:
        if self.latest is None or not self.stands:
            raise InputError("This scan has no result that stands, so there is nothing to review.")
        return self.latest

    @property
    def files(self) -> dict[int, Path]:
        if not self.paths:
            raise InputError(DELETED)
        return self.paths

    @property
    def original(self) -> Original:
        record = self.standing.record
        fitted = (each for _, each in getattr(record.profile, record.pipeline) if isinstance(each, Path))
        return Original(
            tuple(self.files.values()),
            record.pipeline,
            record.profile,
            tuple(each.stat().st_mtime_ns for each in fitted if each.exists()),
            record.corrections,
            values_digest(record.measurements),
        )


def find_result(session: Session, result_id: int) -> Result:
    result = session.get(Result, result_id)
    if result is None or result.kind is not ResultKind.SCAN:
        raise NotFoundError("There is no such result.")
    return result


def read_case(result: Result, data_dir: Path) -> Case:
    is_whole = not any(each.removed_at for each in result.inputs)
    return Case(
        result.id,
        latest_scan(result, data_dir),
        {each.id: data_dir / each.path for each in result.inputs} if is_whole else {},
        _is_refiled(result),
    )


def check_unchanged(result: Result, revision: int) -> None:
    """This is what keeps two people from overwriting each other."""
    if result.state is not ResultState.DONE:
        raise StaleError("This scan is being analysed: open it again in a moment.")
    if (result.revisions[-1].number if result.revisions else 0) != revision:
        who = result.revisions[-1].author if result.revisions else None
        raise StaleError(f"{who or 'The node'} has changed this result meanwhile: open it again to see how.")
    if _is_refiled(result):
        raise StaleError("This scan has been filed under another patient: review it there.")


def _is_refiled(result: Result) -> bool:
    return any(each.state is InputState.REFILED for each in result.inputs)
