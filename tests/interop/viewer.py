"""OHIF in headless Chromium, reading from Orthanc."""

import json
import shutil
from contextlib import contextmanager
from io import BytesIO

import httpx
import numpy as np
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from PIL import Image
from playwright.sync_api import sync_playwright

from node.server.http import serving
from tests.interop.peers import PEERS

SOURCE = {
    "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
    "sourceName": "orthanc",
    "configuration": {
        "name": "orthanc",
        "qidoRoot": "/dicom-web",
        "wadoRoot": "/dicom-web",
        "imageRendering": "wadors",
        "thumbnailRendering": "wadors",
        "enableStudyLazyLoad": True,
        "bulkDataURI": {"enabled": True},
    },
}
# It replaces the packaged settings, whose data source is a public server.
SETTINGS = {
    "routerBasename": "/",
    "extensions": [],
    "modes": [],
    "showStudyList": True,
    "investigationalUseDialog": {"option": "never"},
    "defaultDataSourceName": "orthanc",
    "dataSources": [SOURCE],
}
CHROMIUM_FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]


def _config(orthanc_url):
    app = FastAPI(openapi_url=None)
    app.get("/app-config.js")(
        lambda: Response(f"window.config = {json.dumps(SETTINGS)};", media_type="text/javascript")
    )

    @app.get("/dicom-web/{path:path}")
    def proxy(path: str, request: Request):
        headers = {name: request.headers[name] for name in ("accept", "host")}
        answer = httpx.get(
            f"{orthanc_url}/dicom-web/{path}?{request.url.query}", headers=headers, timeout=120
        )
        return Response(answer.content, answer.status_code, media_type=answer.headers.get("content-type"))

    @app.get("/{path:path}")
    def page(path: str):
        file = PEERS / "ohif" / path
        return FileResponse(file if file.is_file() else PEERS / "ohif/index.html")

    return app


class Viewer:
    def __init__(self, page, url):
        self.page, self._url = page, url
        self.pane = page.locator("[data-cy=viewport-pane]").first

    def open_series(self, study_uid, description):
        self.page.goto(f"{self._url}/viewer?StudyInstanceUIDs={study_uid}")
        thumbnails = self.page.locator("[data-cy^=study-browser-thumbnail]")
        thumbnails.first.wait_for()
        # A thumbnail that is still being drawn can end up in the viewport.
        self.page.wait_for_function(
            "[...document.querySelectorAll('[data-cy=study-browser-thumbnail]')]"
            ".every(each => each.querySelector('img'))"
        )
        thumbnails.filter(has_text=description).first.dblclick()

    def next_measurement(self):
        self.pane.hover()
        self.page.locator("[data-cy=viewport-action-arrows-right]").click()

    def pixels(self):
        """Of the viewport, with its overlays."""
        screenshot = self.pane.screenshot()
        return np.asarray(Image.open(BytesIO(screenshot)).convert("RGB"))


@contextmanager
def ohif(orthanc_url):
    with serving(_config(orthanc_url), "127.0.0.1", 0) as port, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        context = browser.new_context(viewport={"width": 1400, "height": 850}, service_workers="block")
        context.add_init_script("localStorage.setItem('shownTours', '[\"basicViewerTour\"]')")
        context.set_default_timeout(120_000)
        yield Viewer(context.new_page(), f"http://127.0.0.1:{port}")
        browser.close()
