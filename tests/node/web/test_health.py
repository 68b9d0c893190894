import shutil
import sqlite3
from contextlib import closing

import httpx
import pytest
from fastapi import FastAPI

from node.jobs import recovery
from node.server.http import serving
from node.store.database import FILE_NAME
from node.store.queue import Queue
from node.web import health, monitoring
from tests.support.processes import wait_for


@pytest.fixture
def watch(clinic):
    return recovery.Watch(clinic.store, [clinic.files.process_name].copy)


@pytest.fixture
def ask(clinic, watch):
    (app := FastAPI()).include_router(monitoring.router(clinic.store, health.Health(clinic.store, watch)))
    with serving(app, "127.0.0.1", 0) as port, httpx.Client(base_url=f"http://127.0.0.1:{port}") as client:
        assert client.get("/healthz").text == "ok\n"
        yield lambda: client.get("/healthz")


@pytest.mark.parametrize("lost", ["", "originals", "results", FILE_NAME])
def test_a_data_folder_that_is_gone(clinic, ask, tmp_path, lost):
    shutil.move(clinic.files.root / lost, tmp_path / "away")
    assert ask().status_code == 503
    shutil.move(tmp_path / "away", clinic.files.root / lost)
    assert ask().status_code == 200


def test_a_frozen_database_is_reported_without_waiting_for_it(clinic, ask, monkeypatch):
    monkeypatch.setattr(health, "ANSWER_SECONDS", 0.2)
    with closing(sqlite3.connect(clinic.files.root / FILE_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert {ask().text for _ in range(3)} == {"The database or the data folder does not answer.\n"}
    wait_for(lambda: ask().status_code == 200, 30)


def test_jobs_that_do_not_run(clinic, ask, watch, monkeypatch):
    monkeypatch.setattr(recovery, "PULSE_SECONDS", 1.5)
    monkeypatch.setattr(recovery, "_MISSED_PULSES", 2)
    for queue, status in ((Queue.UPKEEP, 503), (Queue.PULSES, 200)):
        with clinic.running_jobs(queue):
            wait_for(lambda: watch.look() or ask().status_code == status, 60)  # noqa: B023
