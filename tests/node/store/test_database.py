import csv

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, insert, text
from sqlalchemy.exc import DBAPIError

from node.store import audit
from node.store.tables import AuditEvent, Base, Delivery, Input, Result, Visit
from tests.support.postgresql import BOTH_DATABASES, clinic_on
from tests.support.upkeep import command, small_photo


@pytest.fixture(params=BOTH_DATABASES)
def clinic(request, tmp_path):
    with clinic_on(request.param, tmp_path) as opened:
        with opened.database.writing() as session:
            audit.add(session, "SCANNER", "received", "input 1", "=1+1\n\x1b[2J\0")
            for number in (1, 2):
                audit.add(session, "ada", "viewed", f"result {number}")
        yield opened


def test_the_migrations_match_the_tables(clinic):
    with clinic.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_the_database_s_work_for_a_photo_does_not_grow_with_the_records(tmp_path):
    steps = []

    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    def steps_for(photo):
        steps.clear()
        clinic.receive(photo)
        clinic.analyse()
        clinic.close_visits()
        clinic.analyse()
        clinic.deliver()
        return len(steps)

    with clinic_on("sqlite", tmp_path) as clinic:
        event.listen(clinic.database.engine, "checkout", count_steps)
        at_first = steps_for(small_photo(1))
        done = {"sop_uid": "", "sender": "", "path": "", "began_at": 0, "received_at": 0, "state": "ACCEPTED"}
        with clinic.database.writing() as session:
            for table, row in (
                (Visit, lambda n: {"study_uid": str(n), "issuer": "", "patient_id": ""}),
                (Result, lambda n: {"visit_id": n, "kind": "SCAN", "key": "", "state": "DONE"}),
                (Input, lambda n: done | {"sop_uid": str(n), "pixels_digest": str(n), "result_id": n}),
                (Delivery, lambda n: {"destination": "pacs", "input_id": n, "state": "SENT"}),
            ):
                session.execute(insert(table), [row(n) | {"id": n} for n in range(100, 2100)])
        assert steps_for(small_photo(2, taken_on=None)) < 1.2 * at_first


def test_the_audit_trail_refuses_changes(clinic):
    statements = ["UPDATE audit SET actor = 'nobody'", "DELETE FROM audit WHERE id = 1", "DELETE FROM audit"]
    for statement in statements + ["TRUNCATE audit"] * clinic.database.is_shared:
        with pytest.raises(DBAPIError, match="append-only"), clinic.database.writing() as session:
            session.execute(text(statement))
    assert [each.actor for each in clinic.rows(AuditEvent)] == ["SCANNER", "ada", "ada"]


def test_the_audit_trail_is_listed_filtered_and_exported(clinic, tmp_path):
    def subjects(*options):
        return [line.split("  ")[3] for line in command(clinic, "audit", *options).splitlines()]

    assert subjects() == subjects("--since", "2020-01-01") == ["input 1", "result 1", "result 2"]
    assert subjects("--actor", "ada", "--limit", 1) == ["result 2"]
    assert subjects("--action", "viewed", "--subject", "result 1") == ["result 1"]
    assert subjects("--until", "2020-01-01") == []
    command(clinic, "audit", "--csv", path := tmp_path / "audit.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert [row["detail"][:5] for row in csv.DictReader(file)] == ["'=1+1", "", ""]
    assert not path.stat().st_mode & 0o077
