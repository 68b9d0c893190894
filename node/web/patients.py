"""A patient over time. Any of their visits stands for them, so that no URL holds a patient's id."""

from fastapi import APIRouter, Request, Response

from dicom_io.header import Patient
from node.review.details import find_visit
from node.review.forms import Form, SomeWords, Words
from node.store import audit, patients
from node.trends import history
from node.trends.chart import tooth_chart
from node.trends.plot import plot_of
from node.web.context import Anyone, Id, Staff, TheStore, note_view
from node.web.rendering import render

api, pages = APIRouter(tags=["patients"]), APIRouter()


class KeptId(Form):
    id: SomeWords
    issuer: Words = ""


@api.get("/visits/{visit_id}/history")
def read_history(store: TheStore, who: Anyone, visit_id: Id) -> history.History:
    """The values of all the patient's visits, site by site, and which differences are changes."""
    with store.database.reading() as session:
        found = history.read_history(session, visit_id, store.config.profiles, store.files.root)
    for shown in sorted({visit_id, *(each.visit_id for each in found.visits)}):
        note_view(store, who, f"visit {shown}")
    return found


@api.post("/visits/{visit_id}/merging", status_code=204)
def merge(store: TheStore, who: Staff, visit_id: Id, kept: KeptId) -> None:
    """This visit's patient is the one who has another id too. Their history is then one."""
    with store.database.writing() as session:
        patients.merge(session, find_visit(session, visit_id), Patient(kept.issuer, kept.id))
        audit.add(session, who.name, "merged", f"visit {visit_id}", "its patient, with another id")


@api.delete("/visits/{visit_id}/merging", status_code=204)
def separate(store: TheStore, who: Staff, visit_id: Id) -> None:
    with store.database.writing() as session:
        patients.separate(session, find_visit(session, visit_id))
        audit.add(session, who.name, "separated", f"visit {visit_id}", "its patient, from their other ids")


@pages.get("/visits/{visit_id}/history")
def history_page(request: Request, store: TheStore, who: Anyone, visit_id: Id) -> Response:
    found = read_history(store, who, visit_id)
    return render(request, "history", history=found, chart=tooth_chart(found), plot_of=plot_of)
