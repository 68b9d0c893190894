import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from fastapi import FastAPI
from prometheus_client.parser import text_string_to_metric_families

from node.config.site_file import SecretLocation
from node.server.http import serving
from node.store.files import data_folder
from node.store.tables import Role, User
from node.web import monitoring
from tests.support.postgresql import clinic_on
from tests.support.upkeep import command, sign, small_photo


@pytest.fixture
def clinic(tmp_path):
    with clinic_on("sqlite", tmp_path) as opened:
        yield opened


@contextmanager
def monitor(clinic):
    (app := FastAPI()).include_router(monitoring.router(clinic.store, health=None))
    with serving(app, "127.0.0.1", 0) as port, httpx.Client(base_url=f"http://127.0.0.1:{port}") as client:
        yield lambda token: client.get("/metrics", headers={"Authorization": f"Bearer {token}".strip()})


def test_metrics_are_for_the_holder_of_the_token(clinic, monkeypatch):
    with monitor(clinic) as scrape:
        assert [scrape(token).status_code for token in ("", "None")] == [401, 401]
    monkeypatch.setenv("METRICS_TOKEN", "right")
    web = clinic.config.web.model_copy(update={"metrics_token": SecretLocation(env="METRICS_TOKEN")})
    clinic.restart(clinic.config.model_copy(update={"web": web}))
    clinic.receive(small_photo())
    clinic.analyse()
    clinic.deliver(only="pacs")
    with monitor(clinic) as scrape:
        assert [scrape(token).status_code for token in ("", "wrong")] == [401, 401]
        page = scrape("right").text
    values = {
        (sample.name.removeprefix("gumline_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }
    assert (values["deliveries", "pacs", "sent"], values["deliveries", "ehr", "pending"]) == (2, 1)
    assert values["results", "measured"] == values["unsigned_results",] == values["inputs",] == 1
    assert values["oldest_pending_delivery_seconds", "pacs"] == values["signers",] == 0
    assert 0 < values["oldest_pending_delivery_seconds", "ehr"] < values["oldest_unsigned_seconds",] < 300
    assert not any(word in page for word in ("SIM-0001", "Simulated"))


def test_status_shows_who_is_running_and_whether_anyone_can_sign(clinic):
    clinic.receive(small_photo(1), small_photo(2))
    clinic.analyse()
    sign(clinic, 1)
    with clinic.database.writing() as session:
        session.add(User(name="gone", full_name="", role=Role.CLINICIAN, password_hash=None))
        session.add(User(name="admin", full_name="", role=Role.ADMINISTRATOR, password_hash="hash"))
    shown = command(clinic, "status")
    assert all(each in shown for each in ("No process is", "Unsigned: 1. Oldest: Input 2", "Nobody can sign"))
    with clinic.database.writing() as session:
        session.add(User(name="ada", full_name="", role=Role.CLINICIAN, password_hash="hash"))
    with data_folder(clinic.config):
        shown = command(clinic, "status")
    assert all(each in shown for each in ("Running: node.", "Clinicians who can sign: 1."))


def test_status_loads_nothing_heavy_and_starts_no_job_engine(clinic):
    call = [sys.executable, "-X", "importtime", "-c", "from node.cli.app import main; main()", "status"]
    done = subprocess.run(call, cwd=clinic.folder, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"torch", "dbos", "scipy", "cv2", "highdicom", "fastapi", "alembic"}
