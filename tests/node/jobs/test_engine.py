import queue
import statistics
import time

import pytest
from sqlalchemy.exc import OperationalError

from node.base.child_process import StoppingError
from node.jobs import engine
from node.store.queue import Job, Queue, enqueue
from node.store.tables import Result
from tests.support.clinic import FailingProcess
from tests.support.datasets import not_ours
from tests.support.processes import wait_for
from tests.support.upkeep import small_photo


def test_a_job_exists_only_with_its_transaction_and_waits_for_no_poll(clinic):
    done, seconds = queue.SimpleQueue(), []
    with clinic.running_jobs(Queue.ANALYSES, ANALYSE=done.put):
        with pytest.raises(ZeroDivisionError), clinic.database.writing() as session:
            _ = enqueue(session, Job.ANALYSE, "undone"), 1 / 0
        with clinic.database.writing() as session:
            for key in range(9):
                enqueue(session, Job.ANALYSE, key)
        keys = set()
        for _ in range(9):
            started = time.monotonic()
            keys.add(done.get(timeout=60))
            seconds.append(time.monotonic() - started)
        clinic.wait_for_jobs(Queue.ANALYSES)
    assert (keys, done.empty()) == (set(range(9)), True)
    assert statistics.median(seconds) < 0.5  # a poll takes 1 s
    engine.forget_finished(clinic.database)
    assert not clinic.jobs(status=["SUCCESS"])


def test_results_that_keep_failing_hold_up_no_other_and_mend_by_themselves(clinic):
    failing = [small_photo(id=f"P{number}") for number in range(70)]
    for number, each in enumerate(failing):
        each.PixelData = bytes([number]) + each.PixelData[1:]
    clinic.receive(*failing, small_photo(2))
    clinic.admit()
    last = clinic.rows(Result)[-1].id
    clinic.analyst = FailingProcess(FileNotFoundError, spared_folder=f"{last}-")
    with clinic.running_jobs(Queue.ANALYSES):
        wait_for(lambda: clinic.overview().results == {"measured": 1})
    assert len(clinic.rows(Result, Result.reason.contains("keeps trying (FileNotFoundError"))) == 70

    clinic.analyst.spared_folder = "1-"
    with clinic.running_jobs(Queue.ANALYSES):
        wait_for(lambda: clinic.overview().results == {"measured": 2})
    assert clinic.rows(Result)[0].reason is None


@pytest.mark.parametrize(
    ("error", "calls", "status"), [(MemoryError, 5, "error"), (OSError, 8, None), (StoppingError, 8, None)]
)
def test_only_a_lack_of_memory_counts_against_an_input(clinic, error, calls, status):
    clinic.receive(small_photo())
    clinic.admit()
    clinic.analyst = FailingProcess(error)
    with clinic.running_jobs(Queue.ANALYSES):
        clinic.wait_for_jobs(Queue.ANALYSES)
        for _ in range(7):
            clinic.hurry(Queue.ANALYSES)
    (result,) = clinic.rows(Result)
    assert result.status == status
    assert clinic.analyst.calls == calls if status else clinic.analyst.calls >= calls
    assert (result.reason == engine.SET_ASIDE) == bool(status)


def test_a_job_outlasts_records_that_cannot_be_written(clinic, monkeypatch):
    clinic.receive(not_ours())
    writing, failures = clinic.database.writing, iter(range(2))

    def full_at_first():
        if next(failures, None) is not None:
            raise OperationalError("", (), OSError("The disk is full"))
        return writing()

    clinic.reader.run = lambda function, *arguments: (
        monkeypatch.setattr(clinic.database, "writing", full_at_first) or function(*arguments)
    )
    clinic.admit()
    assert clinic.overview().results == {"skipped": 1}
