"""What a route can ask for: the store, the reviewers' child, the visitor, and a place in the audit trail."""

import time
from collections.abc import Callable, Iterable
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from pydantic import Field

from node.access.logins import Visitor
from node.review.cases import Case
from node.review.child import ReviewChild
from node.store import audit
from node.store.store import Store
from node.store.tables import Role

_SAME_VIEW_SECONDS = 300
_LARGEST_ID = 2**31 - 1


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _child(request: Request) -> ReviewChild:
    child: ReviewChild = request.app.state.child
    return child


def _in_role(*roles: Role) -> Callable[[Request], object]:
    async def visitor(request: Request) -> Visitor:
        known: Visitor = request.state.visitor
        if known.role not in roles:
            raise HTTPException(403, f"This needs the role {' or '.join(roles)}, and yours is {known.role}.")
        return known

    return visitor


TheStore = Annotated[Store, Depends(_store)]
TheChild = Annotated[ReviewChild, Depends(_child)]
Anyone = Annotated[Visitor, Depends(_in_role(*Role))]
Staff = Annotated[Visitor, Depends(_in_role(Role.CLINICIAN, Role.ADMINISTRATOR))]
Clinician = Annotated[Visitor, Depends(_in_role(Role.CLINICIAN))]
Administrator = Annotated[Visitor, Depends(_in_role(Role.ADMINISTRATOR))]
Id = Annotated[int, Path(ge=1, le=_LARGEST_ID)]
Number = Annotated[int, Field(ge=0, le=_LARGEST_ID)]


def check_may_undo(who: Visitor, cases: Iterable[Case]) -> None:
    if who.role is not Role.CLINICIAN and any(case.has_decision_to_lose for case in cases):
        raise HTTPException(
            403, "This would undo a clinician's correction or rejection, so it needs a clinician."
        )


def note_view(store: Store, who: Visitor, subject: str) -> None:
    """A page and its pictures are one view."""
    with store.database.reading() as session:
        recent = session.scalars(audit.select_events(subject=subject).limit(20)).all()
    since = time.time() - _SAME_VIEW_SECONDS
    if not any((each.actor, each.action) == (who.name, "viewed") and each.at > since for each in recent):
        with store.database.writing() as session:
            audit.add(session, who.name, "viewed", subject)


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""
