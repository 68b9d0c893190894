"""The web application."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer

from dicom_io.writing.outputs import VERSION
from node.receive import stow
from node.receive.transfers import Transfers
from node.review.child import ReviewChild
from node.store.store import Store
from node.web import monitoring, patients, trials
from node.web.api import accounts, deliveries, inputs, results
from node.web.errors import handle_errors
from node.web.gate import Gate
from node.web.health import Health
from node.web.pages import administration, login, review
from node.web.rendering import mount_static_files


@contextmanager
def web_app(store: Store, transfers: Transfers, health: Health) -> Iterator[FastAPI]:
    app = FastAPI(openapi_url=None)
    # These are for machines, and check their own tokens.
    app.include_router(monitoring.router(store, health))
    app.include_router(stow.router(store, transfers))
    with ReviewChild() as child:
        app.mount("/", Gate(for_people(store, child), store))
        yield app


def for_people(store: Store, child: ReviewChild) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(
        title="Gumline", version=VERSION, openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
    )
    app.state.store, app.state.child = store, child
    handle_errors(app)
    described = Depends(HTTPBearer(auto_error=False))  # for the description only: the gate checks the token
    api = APIRouter(prefix="/api", dependencies=[described])
    for router in (
        results.router,
        inputs.router,
        deliveries.router,
        accounts.router,
        patients.api,
        trials.api,
    ):
        api.include_router(router)
    app.include_router(api)
    for router in (login.router, review.router, administration.router, patients.pages, trials.pages):
        app.include_router(router, include_in_schema=False)
    mount_static_files(app)
    return app
