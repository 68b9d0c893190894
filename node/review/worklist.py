"""Lists of results. Opening one reads a page of an index, however many results there are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, contains_eager

from node.config.profiles import PipelineName
from node.review.cases import is_unsure
from node.store.patients import searchable
from node.store.tables import Input, Result, ResultKind, ResultState, Review, Visit
from pipelines.findings import UNSURE_LIGHT, Status
from pipelines.registry import PIPELINES

PAGE_SIZE = 50
MOST_COUNTED = 100

Tab = Literal["awaiting", "unsure", "not-measured", "signed", "rejected", "all"]

# Each alternative is one range of an index.
_TABS: dict[Tab, list[ColumnElement[bool]]] = {
    "awaiting": [Result.review == Review.UNSIGNED],
    "unsure": [
        Result.review == Review.UNSURE,
        (Result.status == Status.NOT_MEASURED)
        & (Result.reason == UNSURE_LIGHT)
        & (Result.review == Review.UNSIGNED),
    ],
    "not-measured": [Result.status == each for each in (Status.NOT_MEASURED, Status.ERROR, Status.SKIPPED)],
    "signed": [Result.review == Review.SIGNED],
    "rejected": [Result.review == Review.REJECTED],
    "all": [Result.kind == ResultKind.SCAN],
}


@dataclass(frozen=True)
class Person:
    """The patient of a visit, as its images name them."""

    visit_id: int
    id: str
    issuer: str
    name: str
    birth_date: str
    taken_on: str


@dataclass(frozen=True)
class Row:
    id: int
    patient: Person
    is_scan: bool  # or else the visit's report, which is listed only if it failed
    title: str
    headline: str
    status: str | None  # None while it is being analysed
    reason: str | None
    review: Review | None
    is_unsure: bool  # a photo whose light a clinician is asked for
    warning: str | None


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    older: int | None  # the `before` of the next page


def read_page(
    session: Session,
    tab: Tab,
    *,
    search: str = "",
    pipeline: PipelineName | None = None,
    before: int | None = None,
) -> Page:
    """Newest first."""
    newest = (
        select(Result)
        .join(Visit)
        .options(contains_eager(Result.visit))
        .where(*_filters(search, pipeline, before))
        .order_by(Result.id.desc())
        .limit(PAGE_SIZE + 1)
    )
    found = [each for condition in _TABS[tab] for each in session.scalars(newest.where(condition))]
    found.sort(key=lambda each: -each.id)
    return Page(
        [row_of(each) for each in found[:PAGE_SIZE]], found[PAGE_SIZE - 1].id if found[PAGE_SIZE:] else None
    )


def count_in(session: Session, tab: Literal["awaiting", "unsure"]) -> int:
    """Up to MOST_COUNTED."""
    ranges = (select(Result.id).where(each).limit(MOST_COUNTED).subquery() for each in _TABS[tab])
    return min(
        sum(session.scalars(select(func.count()).select_from(each)).one() for each in ranges), MOST_COUNTED
    )


def next_awaiting(session: Session, result: Result) -> int | None:
    """In the same visit, so that signing never moves to another patient unnoticed."""
    others = select(Result.id).where(
        Result.visit_id == result.visit_id, Result.id != result.id, *_TABS["awaiting"]
    )
    return session.scalar(others.order_by(Result.id < result.id, Result.id).limit(1))


def person_of(visit: Visit) -> Person:
    return Person(
        visit.id, visit.patient_id, visit.issuer, visit.patient_name, visit.birth_date, visit.taken_on
    )


def row_of(result: Result) -> Row:
    is_scan, is_done = result.kind is ResultKind.SCAN, result.state is ResultState.DONE
    return Row(
        result.id,
        person_of(result.visit),
        is_scan,
        result.title or ("Image" if is_scan else "The visit's report"),
        result.headline if is_done else "",
        result.status if is_done else None,
        result.reason,
        None if result.review is Review.UNSURE else result.review,
        is_done and is_unsure(result),
        result.warning,
    )


def _filters(search: str, pipeline: PipelineName | None, before: int | None) -> Sequence[ColumnElement[bool]]:
    filters = [Result.id < before] if before else []
    if pipeline:
        title = PIPELINES[pipeline].title
        filters.append((Result.title == title) | Result.title.startswith(f"{title} · ", autoescape=True))
    words = searchable(search).strip()
    if numbered := re.fullmatch(r"(input|result) ([0-9]{1,9})", words):  # as the log and `status` name them
        number = int(numbered[2])
        of_input = select(Input.result_id).where(Input.id == number).scalar_subquery()
        return [*filters, Result.id == (number if numbered[1] == "result" else of_input)]
    return [
        *filters,
        *(Visit.search_text.contains(each, autoescape=True) for each in re.findall(r"[^\s,^]+", words)),
    ]
