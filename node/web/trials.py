"""The trial tables, to download."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator, Field

from dicom_io.errors import InputError
from node.review.forms import Form, blank_is_none
from node.trials.exporting import Export, TrialTable
from node.trials.reading import Days
from node.web.context import Staff, TheStore
from node.web.rendering import render

api, pages = APIRouter(tags=["trials"]), APIRouter()

_OptionalDay = Annotated[date | None, BeforeValidator(blank_is_none)]


class Choices(Form):
    since: _OptionalDay = Field(None, description="The first day of visits.")
    until: _OptionalDay = Field(None, description="The last day, included.")
    pseudonyms: bool = False


@api.get("/export/{table}", response_class=StreamingResponse)
def read_table(
    store: TheStore, who: Staff, table: TrialTable, choices: Annotated[Choices, Query()]
) -> Response:
    """CSV, as `gumline export` writes it. docs/trials.md describes the columns."""
    export = Export(store.config, store.database, who.name, Days(choices.since, choices.until))
    return StreamingResponse(
        export.table(table, with_pseudonyms=choices.pseudonyms),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{table}"'},
    )


@pages.get("/export")
def export_page(request: Request, _who: Staff) -> Response:
    return render(request, "export", choices=Choices(pseudonyms=True), problem=None)


@pages.get("/export/{table}")
def download(
    request: Request, store: TheStore, who: Staff, table: TrialTable, choices: Annotated[Choices, Query()]
) -> Response:
    try:
        return read_table(store, who, table, choices)
    except InputError as error:
        return render(request, "export", 422, choices=choices, problem=str(error), path="/export")
