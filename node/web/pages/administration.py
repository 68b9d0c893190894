"""One's own account, the users, the destinations, and the audit trail."""

from fastapi import APIRouter, Request, Response

from node.access.users import SHORTEST_PASSWORD
from node.web.api import accounts, deliveries
from node.web.context import Administrator, Anyone, Number, TheStore
from node.web.rendering import render

router = APIRouter()


@router.get("/account")
def account(request: Request, _who: Anyone) -> Response:
    return render(request, "account", shortest_password=SHORTEST_PASSWORD)


@router.get("/users")
def users(request: Request, store: TheStore, who: Administrator) -> Response:
    return render(
        request, "users", users=accounts.list_users(store, who), shortest_password=SHORTEST_PASSWORD
    )


@router.get("/destinations")
def destinations(request: Request, store: TheStore, who: Administrator) -> Response:
    listed = {each.name: each for each in store.config.destinations}
    return render(request, "destinations", outboxes=deliveries.list_destinations(store, who), listed=listed)


@router.get("/audit")
def audit(
    request: Request, store: TheStore, who: Administrator, subject: str = "", before: Number = 0
) -> Response:
    events = accounts.list_events(store, who, subject, before)
    older = events[-1].id if len(events) == accounts.EVENTS_A_PAGE else None
    return render(request, "audit", events=events, subject=subject, older=older)
