"""The worklist, and the pages of a result and of a visit."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from node.review.cases import open_case
from node.review.problems import count_problems
from node.review.uploads import UPLOAD_SENDER, devices
from node.review.worklist import MOST_COUNTED, count_in
from node.store.store import Store
from node.web.api import inputs, results
from node.web.context import Anyone, Id, TheStore
from node.web.rendering import render

router = APIRouter()


@router.get("/")
def worklist(
    request: Request, store: TheStore, who: Anyone, query: Annotated[results.Search, Query()]
) -> Response:
    return render(
        request,
        "worklist",
        page=results.list_results(store, who, query),
        query=query,
        devices=devices(store.config),
        other_device=UPLOAD_SENDER,
        **_counts(store),
    )


@router.get("/problems")
def problems(request: Request, store: TheStore, who: Anyone) -> Response:
    return render(request, "problems", problems=inputs.list_problems(store, who), **_counts(store))


@router.get("/results/{result_id}")
def result(request: Request, store: TheStore, who: Anyone, result_id: Id, by_hand: bool = False) -> Response:
    found = results.read_result(store, who, result_id)
    case = open_case(store, result_id)
    pipeline = case.pipeline if case.stands or case.may_be_graded else None
    return render(request, "result", result=found, pipeline=pipeline, by_hand=by_hand)


@router.get("/visits/{visit_id}")
def visit(request: Request, store: TheStore, who: Anyone, visit_id: Id) -> Response:
    return render(request, "visit", visit=results.read_visit(store, who, visit_id))


def _counts(store: Store) -> dict[str, Any]:
    with store.database.reading() as session:
        return {
            "awaiting": count_in(session, "awaiting"),
            "unsure": count_in(session, "unsure"),
            "stuck": count_problems(session),
            "most_counted": MOST_COUNTED,
        }
