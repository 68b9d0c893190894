"""Where the rules let an original, a result or a visit's report go.

Two promises hold together: a report carries no result to a destination that the result is kept from, and
whoever was given a revision is given all later ones. So a late result that is kept from a destination which
has the visit's report already stays out of that report.

A destination that is absent from the site file is owed those revisions too. Its rules are unknown, so it is
kept from any result that it has not had.
"""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.config.site_file import Destination
from node.store.receipts import image_states
from node.store.tables import Delivery, Input, Result, ResultKind, Revision


def takes(destination: Destination, received: Input) -> bool:
    """A tag that cannot be read counts against sending."""
    if not destination.only and not destination.never:
        return True
    image = (received.sender, received.tags)
    if any(rule.matches(*image, if_unreadable=True) for rule in destination.never):
        return False
    return not destination.only or any(rule.matches(*image, if_unreadable=False) for rule in destination.only)


def route_revision(session: Session, result: Result, destinations: Iterable[Destination]) -> list[str]:
    """The names of the destinations of a result's next revision. Call it before that is added."""
    listed = {each.name: each for each in destinations}
    with_report = _given(session, result.visit_id, "")
    if result.kind is ResultKind.VISIT:
        given, scans = with_report, reported_results(session, result.visit_id)
    else:
        given, scans = _have_had(session, result), [result]
    names = [
        name
        for name, each in listed.items()
        if name in given or all(_may_have(session, each, scan) for scan in scans)
    ] + sorted(given - set(listed))
    if result.kind is ResultKind.SCAN:
        result.kept_from = sorted({*listed, *with_report, *(result.kept_from or ())} - set(names))
    return names


def reported_results(session: Session, visit_id: int) -> list[Result]:
    """The scans' results that the visit's report covers."""
    given = _given(session, visit_id, "")
    scans = select(Result).where(
        Result.visit_id == visit_id, Result.kind == ResultKind.SCAN, Result.revisions.any()
    )
    return [each for each in session.scalars(scans) if given.isdisjoint(each.kept_from or ())]


def may_take(session: Session, destination: Destination, scan: Result) -> bool:
    """A PACS gets no result without its images, which it lacks if it was added after they came."""
    return all(takes(destination, each) for each in scan.inputs) and (
        destination.kind == "fhir" or None not in image_states(session, destination, scan)
    )


def _may_have(session: Session, destination: Destination, scan: Result) -> bool:
    is_allowed = bool(scan.inputs) and may_take(session, destination, scan)
    return is_allowed or destination.name in _have_had(session, scan)


def _have_had(session: Session, scan: Result) -> set[str]:
    given = _given(session, scan.visit_id, scan.key)
    if scan.kept_from is not None:  # it has a revision, which a visit's report may have carried
        given |= _given(session, scan.visit_id, "") - set(scan.kept_from)
    return given


def _given(session: Session, visit_id: int, key: str) -> set[str]:
    """A delivery counts in any state: one that was cancelled or failed may have arrived all the same."""
    names = select(Delivery.destination).join(Revision).join(Result).distinct()
    return set(session.scalars(names.where(Result.visit_id == visit_id, Result.key == key)))
