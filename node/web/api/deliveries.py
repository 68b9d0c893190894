"""Getting results out: retry, dismiss and resend."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator, BeforeValidator, Field

from node.review import problems
from node.review.forms import Form, blank_is_none, some_words
from node.store import audit, outbox, resending
from node.store.errors import StaleError
from node.store.outbox import retry_deliveries
from node.store.overview import Outbox, read_overview
from node.store.tables import Delivery
from node.web.context import Administrator, Id, Staff, TheStore

router = APIRouter(tags=["deliveries"])

_Text = Annotated[Annotated[str, Field(max_length=64)] | None, BeforeValidator(blank_is_none)]
_Day = Annotated[date | None, BeforeValidator(blank_is_none)]


class Dismissal(Form):
    reason: Annotated[str, Field(max_length=300), AfterValidator(some_words)]


class Resending(Form):
    to: str
    study: _Text = None
    patient: _Text = None
    since: _Day = None
    until: _Day = None


@dataclass(frozen=True)
class Notice:
    notice: str


@router.post("/deliveries/{delivery_id}/retry", status_code=204)
def retry(store: TheStore, who: Staff, delivery_id: Id) -> None:
    with store.database.writing() as session:
        problems.retry_delivery(session, delivery_id)
        audit.add(session, who.name, "retried", f"delivery {delivery_id}")


@router.post("/deliveries/retry", status_code=204)
def retry_all(store: TheStore, who: Staff) -> None:
    with store.database.writing() as session:
        retry_deliveries(session, None)
        audit.add(session, who.name, "retried", "destination (all)")


@router.post("/deliveries/{delivery_id}/dismissal", status_code=204)
def dismiss(store: TheStore, who: Administrator, delivery_id: Id, form: Dismissal) -> None:
    """Give up on a delivery. The reason goes in the audit trail."""
    with store.database.writing() as session:
        if not outbox.dismiss(session, who.name, Delivery.id == delivery_id, form.reason):
            raise StaleError("This delivery is no longer waiting.")


@router.get("/destinations")
def list_destinations(store: TheStore, _who: Administrator) -> dict[str, Outbox]:
    with store.database.reading() as session:
        return read_overview(session, store.config).outboxes


@router.post("/resendings")
def resend(store: TheStore, who: Administrator, form: Resending) -> Notice:
    """Send the originals and standing results of the visits that match again."""
    counts = resending.resend(
        store, who.name, form.to, resending.Choice(form.study, form.patient, form.since, form.until)
    )
    return Notice(" ".join(f"{what}: {count}." for what, count in counts.items()))
