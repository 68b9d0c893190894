import queue
import sqlite3
import statistics
import time
from contextlib import closing

import pytest
from dbos import DBOS

from node.config.site_file import Config
from node.jobs import engine as jobs
from node.jobs.engine import Job
from node.store.database import Database
from tests.support.processes import wait_for

pytestmark = pytest.mark.interop


@pytest.fixture
def done(tmp_path):
    keys = queue.SimpleQueue()
    jobs.start(Database(Config(data_dir=tmp_path)), "test", tmp_path, dict.fromkeys(Job, keys.put))
    yield keys
    jobs.stop()


def run(done, key):
    started = time.monotonic()
    jobs.enqueue_once(Job.ANALYSE, key, 0)
    jobs.wake(Job.ANALYSE)
    assert done.get(timeout=60) == key
    seconds = time.monotonic() - started
    wait_for(lambda: not DBOS.list_queued_workflows())
    return seconds


def test_a_job_starts_without_waiting_for_a_poll_and_runs_once_until_it_is_forgotten(done):
    assert statistics.median(run(done, str(key)) for key in range(7)) < 0.3
    jobs.enqueue_once(Job.ANALYSE, "0", 0)
    run(done, "7")
    jobs.forget_finished()
    assert DBOS.list_workflows() == []
    run(done, "0")


def test_a_job_whose_end_was_not_recorded_gives_up_its_slot(done, tmp_path):
    run(done, "1")
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite", timeout=60)) as connection, connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        connection.execute("UPDATE workflow_status SET status = 'PENDING'")
    jobs.forget_abandoned()
    assert len(DBOS.list_workflows(status="PENDING")) == 1
    jobs.forget_abandoned()
    run(done, "1")
