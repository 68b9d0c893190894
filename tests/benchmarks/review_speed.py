"""Time the review pages in Chromium, against a running node."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from sqlalchemy import func, insert, select

from node.delivery.dicom import push_to_node
from node.store.tables import Result, ResultKind, ResultState, Review, Visit
from tests.benchmarks.timing import full_volume, heading, large_photo, row, seconds, warm_seconds
from tests.support.browser import chromium, logged_in, open_editor
from tests.support.clinic import small_peers
from tests.support.datasets import photo_dataset, save
from tests.support.plaque_page import photo_box, press
from tests.support.processes import Node
from tests.support.review import add_users, result_ids

CLICKS = 20
# From the button's release to the first frame after the new values are in the page.
WATCH = """() => {
    window.waits = [];
    let since;
    for (const name of ["pointerup", "keydown"])
        addEventListener(name, (event) => (since = event.timeStamp), true);
    new MutationObserver(() => requestAnimationFrame(() => waits.push(performance.now() - since)))
        .observe(document.getElementById("headline"), { childList: true });
}"""


def milliseconds(value):
    return f"{1000 * value:.0f} ms"


def time_edits(page, edit):
    page.evaluate(WATCH)
    for number in range(CLICKS):
        edit(number)
        page.wait_for_function("count => waits.length > count", arg=number)
    waits = page.evaluate("waits")
    return f"{median(waits):.0f} ms, at most {max(waits):.0f}"


def clicks_on_teeth(page, client, result_id):
    view = client.post(f"/api/results/{result_id}/preview", json={}).json()["view"]
    box = photo_box(page)

    def click(number):
        share = np.divide(view["teeth"][number % len(view["teeth"])]["inside_px"], view["size_px"])
        page.mouse.click(*(share * (box["width"], box["height"]) + (box["x"], box["y"])).tolist())

    return click


def time_results(node, page, client):
    heading(
        "Result", "Opening it first", "Opening it again", "A correction shows its value", "Signing, corrected"
    )
    warming, *timed = result_ids(client)
    open_editor(page, warming)  # the reviewers' child starts at the first login
    firsts = {each: seconds(open_editor, page, each) for each in timed}  # signing one opens the next
    for result_id, what in zip(
        timed, ("Photo, 1280×720", "Photo, 24 megapixels", "Volume, 250×1024×250"), strict=True
    ):
        first, again = firsts[result_id], seconds(open_editor, page, result_id)
        edit = (
            clicks_on_teeth(page, client, result_id)
            if "Photo" in what
            else lambda _: page.keyboard.press("Shift+ArrowDown")
        )
        waits, started = time_edits(page, edit), time.perf_counter()
        with page.expect_navigation(wait_until="commit"):
            press(page, "Sign")
        row(what, f"{first:.2f} s", f"{again:.2f} s", waits, f"{time.perf_counter() - started:.2f} s")
        node.wait_until_idle()


def fill_to(database, count):
    """Rows alone, ten to a visit. The newest tenth awaits sign-off, and one in fifty was not measured."""
    with database.writing() as session:
        have, visit_id = (
            session.scalar(select(func.count(Result.id))),
            session.scalar(select(func.max(Visit.id))),
        )
        numbers = range(have, count)
        visits = [
            {
                "id": visit_id + 1 + n // 10,
                "study_uid": f"1.{n}",
                "patient_id": f"P{n}",
                "search_text": f"p{n} simulated",
            }
            for n in numbers
            if n == have or n % 10 == 0
        ]
        session.execute(insert(Visit), [each | {"issuer": ""} for each in visits])
        done = {
            "kind": ResultKind.SCAN,
            "state": ResultState.DONE,
            "title": "Plaque photo",
            "headline": "12.3 %",
        }
        results = [
            done
            | {
                "visit_id": visit_id + 1 + n // 10,
                "key": f"1.{n}",
                "status": "measured" if n % 50 else "not_measured",
                "review": Review.UNSIGNED if n > 0.9 * count else Review.SIGNED,
            }
            for n in numbers
        ]
        session.execute(insert(Result), results)


def time_worklist(node, page, client):
    paths = {
        "Awaits sign-off": "/",
        "Not measured": "/?tab=not-measured",
        "A search that finds nothing": "/?tab=all&search=nobody",
    }
    heading("Results", "The worklist in Chromium", *(f"{name}, server alone" for name in paths))
    for count in (1_000, 100_000):
        fill_to(node.database, count)
        served = (
            warm_seconds(lambda path=path: client.get(path).raise_for_status(), 21) for path in paths.values()
        )
        row(f"{count:,}", milliseconds(warm_seconds(lambda: page.goto("/"), 11)), *map(milliseconds, served))


def main(folder):
    sources = (photo_dataset(1), photo_dataset(7, (1280, 720)), large_photo(), full_volume(folder))
    with small_peers(folder) as (_, site_file), (node := Node(site_file)).running(), chromium() as browser:
        url, token = f"http://127.0.0.1:{node.config.web.port}", add_users(node.database)["clinician"]
        assert (
            push_to_node([save(each, folder / f"{n}.dcm") for n, each in enumerate(sources)], node.config)
            == {}
        )
        node.wait_until_idle()
        client = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60)
        with logged_in(browser, url) as page:
            time_results(node, page, client)
            time_worklist(node, page, client)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
