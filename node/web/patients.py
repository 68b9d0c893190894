"""A patient over time. Any of their visits stands for them, so that no URL holds a patient's id."""

from fastapi import APIRouter, Request, Response

from node.trends import history
from node.trends.chart import tooth_chart
from node.trends.plot import plot_of
from node.web.context import Anyone, Id, TheStore, note_view
from node.web.rendering import render

api, pages = APIRouter(tags=["patients"]), APIRouter()


@api.get("/visits/{visit_id}/history")
def read_history(store: TheStore, who: Anyone, visit_id: Id) -> history.History:
    """The values of all the patient's visits, site by site, and which differences are changes."""
    with store.database.reading() as session:
        found = history.read_history(session, visit_id, store.config.profiles, store.files.root)
    for shown in sorted({visit_id, *(each.visit_id for each in found.visits)}):
        note_view(store, who, f"visit {shown}")
    return found


@pages.get("/visits/{visit_id}/history")
def history_page(request: Request, store: TheStore, who: Anyone, visit_id: Id) -> Response:
    found = read_history(store, who, visit_id)
    return render(request, "history", history=found, chart=tooth_chart(found), plot_of=plot_of)
