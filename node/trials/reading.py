"""The visits of a range of days, a few at a time, so that a large node needs no more memory than a small."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, selectinload

from dicom_io.errors import InputError
from dicom_io.header import Patient
from node.results.record import ScanRecord
from node.store.database import Database
from node.store.patients import ids_of, patient_of
from node.store.revisions import latest_scan
from node.store.tables import WITHDRAWN, Input, Result, ResultKind, ResultState, Revision, Visit

_VISITS_A_READ = 25


@dataclass(frozen=True)
class Days:
    """Both ends are included, and either may be open."""

    since: date | None = None
    until: date | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.until < self.since:
            raise InputError("The last day is before the first: swap them.")

    def holds(self, day: str) -> bool:
        if not day:
            return not (self.since or self.until)
        return (self.since or date.min) <= date.fromisoformat(day) <= (self.until or date.max)

    def __str__(self) -> str:
        ends = [f"{word} {day}" for word, day in (("from", self.since), ("up to", self.until)) if day]
        return " ".join(ends) or "all days"


@dataclass(frozen=True)
class ExportedResult:
    result: Result
    source: Input  # its first
    record: ScanRecord | None  # None if it was skipped, is unreadable, or is not yet analysed

    @property
    def standing(self) -> ScanRecord | None:
        is_current = self.result.state is ResultState.DONE and self.result.status != WITHDRAWN
        return self.record if is_current and self.record and not self.record.revision.withdrawal else None


@dataclass(frozen=True)
class DatedVisit:
    visit: Visit
    day: str  # its study's, or else its first image's; empty if none has one
    entries: list[ExportedResult]
    patient: Patient  # the id that its own was merged into, if it was


def read_visits(database: Database, days: Days) -> Iterator[DatedVisit]:
    """No transaction stays open while the caller works, or waits for a slow download."""
    after_id = 0
    while True:
        with database.reading() as session:
            visits = session.scalars(_candidates(days).where(Visit.id > after_id)).all()
            entries = _entries(session, visits)
            kept_ids = {each: ids_of(session, each)[0] for each in set(map(patient_of, visits))}
        if not visits:
            return
        for visit in visits:
            day = visit.taken_on or _first_day(entries[visit.id])
            if entries[visit.id] and days.holds(day):
                yield DatedVisit(visit, day, entries[visit.id], kept_ids[patient_of(visit)])
        after_id = visits[-1].id


def _candidates(days: Days) -> Select[Visit]:
    within = Visit.taken_on.between(str(days.since or date.min), str(days.until or date.max))
    return select(Visit).where(within | (Visit.taken_on == "")).order_by(Visit.id).limit(_VISITS_A_READ)


def _entries(session: Session, visits: Sequence[Visit]) -> dict[int, list[ExportedResult]]:
    of_visits = Result.visit_id.in_([each.id for each in visits])
    first_inputs = select(func.min(Input.id)).join(Result).where(of_visits).group_by(Input.result_id)
    sources = {
        each.result_id: each for each in session.scalars(select(Input).where(Input.id.in_(first_inputs)))
    }
    results = (
        select(Result)
        .where(of_visits, Result.kind == ResultKind.SCAN)
        .options(selectinload(Result.revisions).undefer(Revision.record))
        .order_by(Result.id)
    )
    entries = defaultdict(list)
    for result in session.scalars(results):
        if source := sources.get(result.id):
            latest = latest_scan(result, Path())
            entries[result.visit.id].append(ExportedResult(result, source, latest.record if latest else None))
    return entries


def _first_day(entries: Sequence[ExportedResult]) -> str:
    acquired = (each.record.header.acquired for each in entries if each.record)
    return min(filter(None, acquired), default="")[:10]
