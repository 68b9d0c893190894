import subprocess
import sys

from node.store.tables import AuditEvent
from tests.support.stated import scan, store

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_history_is_served_and_every_visit_in_it_is_audited(web):
    store(web.clinic.database, "2026-01-15", scan(3.0))
    store(web.clinic.database, "2026-07-15", scan(3.5), patient_name=MARKUP)
    viewer = web.client("viewer")
    latest = viewer.get("/api/visits/1/history").json()["sites"][0]["series"][0]["points"][-1]
    assert (latest["since_previous"]["difference"], latest["since_previous"]["verdict"]) == (0.5, "unknown")
    page = viewer.get("/visits/1/history").text
    for words in ("<title>Over time · Gumline", "+0.50\xa0mm", "repeatability is unknown", "different names"):
        assert words in page
    assert MARKUP not in page
    views = web.clinic.rows(AuditEvent, AuditEvent.action == "viewed")
    assert [(each.actor, each.subject) for each in views] == [("viewer", "visit 1"), ("viewer", "visit 2")]
    assert viewer.get("/visits/3/history").status_code == 404


def test_the_pages_do_not_load_torch():
    check = "import sys, node.web.app; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
