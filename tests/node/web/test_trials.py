from typer.testing import CliRunner

from node.cli.app import app
from node.store.tables import AuditEvent
from tests.support.stated import photo, scan, store


def test_the_page_and_the_command_give_the_same_private_audited_files(web, tmp_path):
    clinician, out = web.client(), tmp_path / "out"
    assert "no results to export yet" in clinician.get("/export/values.csv?since=&until=").text
    store(web.clinic.database, "2026-01-15", scan(3.0), photo(20, 25))
    out.mkdir()
    (out / "values.csv").touch(0o644)
    call = ["export", "-c", tmp_path / "gumline.toml", "--out", out, "--pseudonyms", "--since", "2026-01-15"]
    assert CliRunner().invoke(app, list(map(str, call)), catch_exceptions=False).exit_code == 0
    assert {(each.name, each.stat().st_mode & 0o777) for each in out.iterdir()} == {
        ("values.csv", 0o600),
        ("coverage.csv", 0o600),
    }
    for path in sorted(out.iterdir()):
        assert clinician.get(f"/export/{path.name}?pseudonyms=true").content == path.read_bytes()

    events = web.clinic.rows(AuditEvent, AuditEvent.action == "exported")
    assert [(each.actor.split()[0], each.detail) for each in events] == [
        ("(shell)", "values.csv with pseudonyms, from 2026-01-15"),
        ("(shell)", "coverage.csv with pseudonyms, from 2026-01-15"),
        ("clinician", "coverage.csv with pseudonyms, all days"),
        ("clinician", "values.csv with pseudonyms, all days"),
    ]
    swapped = clinician.get("/api/export/values.csv?since=2026-02-01&until=2026-01-01")
    assert (swapped.status_code, swapped.json()["detail"]) == (
        422,
        "The last day is before the first: swap them.",
    )
    paths = ("/export", "/export/values.csv", "/api/export/values.csv")
    for role, status in (("viewer", 403), ("administrator", 200)):
        assert [web.client(role).get(path).status_code for path in paths] == [status] * 3
