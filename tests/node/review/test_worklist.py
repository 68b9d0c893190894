import pytest
from sqlalchemy import insert

from node.review.worklist import PAGE_SIZE
from node.store.tables import AuditEvent, Result, ResultKind, ResultState, Review, Visit
from pipelines.teeth import Tooth
from tests.support.datasets import not_ours, photo_dataset, scan_dataset
from tests.support.review import result_ids

MARKUP = "<img src=x onerror=alert(1)></script>"


def test_search_and_filters(web):
    web.clinic.receive(scan_dataset(), photo_dataset(id="P_2", name="Müller^Zoë"), not_ours())
    web.clinic.analyse()
    client = web.client("viewer")
    scan, photo, skipped = result_ids(client)
    for query, expected in [
        ({"tab": "awaiting"}, [scan, photo]),
        ({"tab": "not-measured"}, [skipped]),
        ({"pipeline": "plaque"}, [photo]),
        ({"search": "zoe, MULLER"}, [photo]),
        ({"search": "sim-0001 2026-01-15", "tab": "awaiting"}, [scan]),
        ({"search": "_"}, [photo]),
        ({"search": "%"}, []),
        ({"search": "Input 3"}, [skipped]),
    ]:
        assert result_ids(client, **query) == expected, query
    assert "not CT Image" in client.get("/?tab=not-measured").text


def test_paging_gives_each_result_once(web):
    done = {"visit_id": 1, "kind": ResultKind.SCAN, "state": ResultState.DONE, "review": Review.UNSIGNED}
    statuses = ("not_measured", "error", "skipped")
    with web.clinic.database.writing() as session:
        session.add(Visit(study_uid="1", issuer="", patient_id="1"))
        session.flush()
        session.execute(
            insert(Result),
            [done | {"key": str(n), "status": statuses[n % 3]} for n in range(2 * PAGE_SIZE + 1)],
        )
    client, seen, before = web.client(), [], 0
    while before is not None:
        page = client.get("/api/results", params={"tab": "not-measured", "before": before}).json()
        seen, before = [*seen, *(row["id"] for row in page["rows"])], page["older"]
    assert seen == list(range(2 * PAGE_SIZE + 1, 0, -1))
    assert ">100+<" in client.get("/").text


@pytest.mark.filterwarnings("ignore:The string")
def test_names_stay_text_on_every_page_and_views_are_audited(web):
    web.clinic.receive(photo_dataset(id=MARKUP, name=MARKUP, tooth=Tooth("FDI", 31)))
    web.clinic.finish()
    client = web.client()
    for path in ("/", "/problems", "/results/1", "/visits/1", "/results/1"):
        page = client.get(path).raise_for_status().text
        assert ("<img src=x" in page, "&lt;img src=x" in page) == (False, True)
    assert "Lower jaw" in client.get("/visits/1").text
    viewed = web.clinic.rows(AuditEvent, AuditEvent.action == "viewed")
    assert [each.subject for each in viewed] == ["worklist", "result 1", "visit 1"]


def test_what_does_not_exist_gets_a_plain_answer(web):
    client = web.client()
    assert client.get("/api/results/9").json() == {"detail": "There is no such result."}
    assert [client.get(path).status_code for path in ("/visits/9", "/nothing", f"/results/{10**30}")] == [
        404,
        404,
        422,
    ]
