"""Find, read, correct, sign and reject results."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from pydantic import AfterValidator, Field

from node.config.profiles import PipelineName
from node.results.file_names import PDF
from node.results.record import Corrections
from node.review import decisions, details, editors, series, worklist
from node.review.cases import find_result, open_case
from node.review.forms import Form, ToothForm, some_words
from node.store.errors import NotFoundError
from node.store.revisions import latest_visit
from node.web.context import (
    Anyone,
    Clinician,
    Id,
    Number,
    Staff,
    TheChild,
    TheStore,
    check_may_undo,
    note_view,
)
from pipelines.images import Light
from pipelines.teeth import Surface

router = APIRouter(tags=["results"])


class Search(Form):
    tab: worklist.Tab = "awaiting"
    search: Annotated[str, Field(max_length=100)] = ""
    pipeline: PipelineName | Literal[""] = ""
    before: Number = 0


class CorrectionsForm(Form):
    """All of them, not only the newest. docs/review.md describes `edits`."""

    tooth: ToothForm | None = None
    surface: Surface | None = None
    edits: dict[str, Any] = Field(default_factory=dict)

    def corrections(self) -> Corrections:
        return Corrections(self.tooth.tooth() if self.tooth else None, self.surface, self.edits)


class OfRevision(Form):
    revision: Number = Field(description="The latest, as it was read. If it no longer is, the answer is 409.")


class Saving(OfRevision):
    corrections: CorrectionsForm | None = Field(None, description="Left out, they stay as they are.")
    sign: bool = False
    values_digest: str | None = Field(None, description="Of the values shown. No others are saved.")


class Rejection(OfRevision):
    reason: Annotated[str, Field(max_length=300), AfterValidator(some_words)]


class Threshold(OfRevision):
    threshold: float | None = Field(description="Null takes a series' threshold off again.")
    values_digest: str | None = None


class SaidLight(OfRevision):
    light: Light


class Revisions(Form):
    revisions: dict[Number, Number] = Field(description="By result id.", min_length=1, max_length=1000)


@dataclass(frozen=True)
class ResultDetails:
    scan: details.ScanDetails
    history: list[details.Step]
    next_awaiting: int | None


@router.get("/results")
def list_results(store: TheStore, who: Anyone, query: Annotated[Search, Query()]) -> worklist.Page:
    with store.database.reading() as session:
        page = worklist.read_page(
            session, query.tab, search=query.search, pipeline=query.pipeline or None, before=query.before
        )
    note_view(store, who, "worklist")
    return page


@router.get("/results/{result_id}")
def read_result(store: TheStore, who: Anyone, result_id: Id) -> ResultDetails:
    with store.database.reading() as session:
        result = find_result(session, result_id)
        found = ResultDetails(
            details.read_scan(session, result, store.config),
            details.read_history(session, result, store.config),
            worklist.next_awaiting(session, result),
        )
    note_view(store, who, f"result {result_id}")
    return found


@router.get("/results/{result_id}/files/{name}")
def read_file(
    store: TheStore,
    who: Anyone,
    result_id: Id,
    name: Literal["preview.jpg", "summary.png", "labels.png", "b-scans.csv"],
) -> FileResponse:
    """Of the latest revision."""
    latest = open_case(store, result_id).latest
    if latest is None or not (latest.folder / name).exists():
        raise NotFoundError("This result has no such file.")
    note_view(store, who, f"result {result_id}")
    return FileResponse(latest.folder / name)


@router.get("/results/{result_id}/pictures/{name}", response_class=Response)
def read_picture(
    store: TheStore, child: TheChild, who: Anyone, result_id: Id, name: str, index: Number = 0
) -> Response:
    """With nothing drawn on it: `photo`, or a scan's `projection` or `b-scan`."""
    case = open_case(store, result_id)
    note_view(store, who, f"result {result_id}")
    jpeg = child.run(editors.picture, case.editable, name, index, case.is_photo)
    return Response(jpeg, media_type="image/jpeg")


@router.post("/results/{result_id}/preview")
def preview(
    store: TheStore, child: TheChild, who: Anyone, result_id: Id, form: CorrectionsForm
) -> editors.Preview:
    """The values that these corrections would give. Nothing is stored."""
    case = open_case(store, result_id)
    note_view(store, who, f"result {result_id}")
    return child.run(editors.preview, case.editable, case.checked(form.corrections()))


@router.post("/results/{result_id}/revisions", status_code=204)
def save(store: TheStore, child: TheChild, who: Clinician, result_id: Id, form: Saving) -> None:
    """Correct a result, sign it, or both."""
    corrections = form.corrections.corrections() if form.corrections else None
    case = open_case(store, result_id, form.revision)
    decisions.save(store, child, who, case, corrections, sign=form.sign, seen=form.values_digest)


@router.post("/results/{result_id}/rejection", status_code=204)
def reject(store: TheStore, child: TheChild, who: Clinician, result_id: Id, form: Rejection) -> None:
    decisions.reject(store, child, who, open_case(store, result_id, form.revision), form.reason)


@router.post("/results/{result_id}/analysis", status_code=204)
def analyse_again(store: TheStore, who: Staff, result_id: Id, form: OfRevision) -> None:
    """With today's profile, and without corrections. A signed result refuses."""
    case = open_case(store, result_id, form.revision)
    check_may_undo(who, [case])
    decisions.analyse_again(store, who, case)


@router.post("/results/{result_id}/keeping", status_code=204)
def keep(store: TheStore, who: Clinician, result_id: Id, form: OfRevision) -> None:
    """Let a result stand as it is, and clear its warning."""
    decisions.keep_despite_warning(store, who, open_case(store, result_id, form.revision))


@router.post("/results/{result_id}/light", status_code=204)
def say_light(store: TheStore, child: TheChild, who: Clinician, result_id: Id, form: SaidLight) -> None:
    """Settle an unsure photo. Fluorescence is measured, and white light is skipped."""
    decisions.say_light(store, child, who, open_case(store, result_id, form.revision), form.light)


@router.post("/results/{result_id}/series-preview")
def preview_series(
    store: TheStore, child: TheChild, who: Clinician, result_id: Id, form: CorrectionsForm
) -> series.SeriesPreview:
    """The threshold that these corrections suggest, and what it would do to the series' other photos."""
    return series.preview_series(store, child, open_case(store, result_id), form.corrections())


@router.post("/results/{result_id}/threshold", status_code=204)
def apply_threshold(store: TheStore, child: TheChild, who: Clinician, result_id: Id, form: Threshold) -> None:
    """Give an unsigned photo the threshold of a series' preview, or take it off. Its steps stay."""
    case = open_case(store, result_id, form.revision)
    corrections = series.with_threshold(case, form.threshold)
    decisions.save(store, child, who, case, corrections, sign=False, seen=form.values_digest)


@router.post("/signatures", status_code=204)
def sign_all(store: TheStore, child: TheChild, who: Clinician, form: Revisions) -> None:
    """Sign several results as they stand, such as all of a visit's."""
    decisions.sign_all(store, child, who, form.revisions)


@router.get("/visits/{visit_id}")
def read_visit(store: TheStore, who: Anyone, visit_id: Id) -> details.VisitDetails:
    with store.database.reading() as session:
        visit = details.read_visit(session, visit_id, store.config)
    note_view(store, who, f"visit {visit_id}")
    return visit


@router.get("/visits/{visit_id}/report.pdf")
def read_report(store: TheStore, who: Anyone, visit_id: Id) -> FileResponse:
    with store.database.reading() as session:
        result = details.current_report(session, visit_id)
        if not (report := result and latest_visit(result, store.files.root)):
            raise NotFoundError("This visit's report is not ready.")
    note_view(store, who, f"visit {visit_id}")
    return FileResponse(report.folder / PDF, filename=f"visit-{visit_id}.pdf")
