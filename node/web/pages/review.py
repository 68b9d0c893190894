"""The worklist, and the pages of a result and of a visit."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from node.review.desk import Desk
from node.review.problems import count_problems
from node.review.uploads import UPLOAD_SENDER, devices
from node.review.worklist import MOST_COUNTED, count_in
from node.web.api import inputs, results
from node.web.context import Anyone, Id, TheDesk
from node.web.rendering import render

router = APIRouter()


@router.get("/")
def worklist(
    request: Request, desk: TheDesk, who: Anyone, query: Annotated[results.Search, Query()]
) -> Response:
    return render(
        request,
        "worklist",
        page=results.list_results(desk, who, query),
        query=query,
        devices=devices(desk.store.config),
        other_device=UPLOAD_SENDER,
        **_counts(desk),
    )


@router.get("/problems")
def problems(request: Request, desk: TheDesk, who: Anyone) -> Response:
    return render(request, "problems", problems=inputs.list_problems(desk, who), **_counts(desk))


@router.get("/results/{result_id}")
def result(request: Request, desk: TheDesk, who: Anyone, result_id: Id, by_hand: bool = False) -> Response:
    return render(request, "result", result=results.read_result(desk, who, result_id), by_hand=by_hand)


@router.get("/visits/{visit_id}")
def visit(request: Request, desk: TheDesk, who: Anyone, visit_id: Id) -> Response:
    return render(request, "visit", visit=results.read_visit(desk, who, visit_id))


def _counts(desk: Desk) -> dict[str, Any]:
    with desk.store.database.reading() as session:
        return {
            "awaiting": count_in(session, "awaiting"),
            "unsure": count_in(session, "unsure"),
            "stuck": count_problems(session),
            "most_counted": MOST_COUNTED,
        }
