"""Templates to responses. Jinja escapes every value, so names from DICOM stay text."""

from datetime import UTC, datetime
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_core import to_jsonable_python

from dicom_io.writing.outputs import NOT_A_DEVICE
from node.review.jaws import by_jaw
from node.web.gate import csrf_token
from pipelines.images import Photo
from pipelines.registry import PIPELINES


def _local_time(unix_seconds: float) -> str:
    return f"{datetime.fromtimestamp(unix_seconds, UTC).astimezone():%Y-%m-%d %H:%M}"


_TEMPLATES = Environment(
    loader=PackageLoader("node.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"local_time": _local_time, "by_jaw": by_jaw, "plain": to_jsonable_python}
_TEMPLATES.globals["pipelines"] = PIPELINES
_TEMPLATES.tests["of_photos"] = lambda name: PIPELINES[name].takes is Photo


def mount_static_files(app: FastAPI) -> None:
    """Each pipeline's editor is served from its own folder."""
    for name, pipeline in PIPELINES.items():
        if pipeline.edits_type:
            app.mount(f"/static/{name}", StaticFiles(packages=[(f"pipelines.{name}", "page")]))
    app.mount("/static", StaticFiles(packages=[("node.web", "static")]))


def render(request: Request, template: str, status_code: int = 200, **values: Any) -> HTMLResponse:
    shared = {
        "visitor": request.state.visitor,
        "csrf_token": csrf_token(request),
        "path": request.scope["path"],
        "not_a_device": NOT_A_DEVICE,
    }
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(shared | values), status_code)
