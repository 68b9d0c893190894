import time

import pytest
from dbos import DBOS
from sqlalchemy import text

from node.jobs import engine, recovery
from node.store.queue import INPUT_QUEUES, Queue
from node.store.tables import Result, ResultState, Visit
from tests.support.clinic import FailingProcess, InlineProcess
from tests.support.processes import wait_for
from tests.support.upkeep import small_photo


class Death(BaseException):
    """Like SIGKILL, it lets nothing record the job's end."""


def live(clinic, name, child, *, is_calm):
    """A process, until a job kills it or none is left that it would take."""
    clinic.files.process_name, calls = name, child.calls
    with clinic.running_jobs(*INPUT_QUEUES, Queue.SUSPECTS):

        def is_over():
            recovery.take_over(clinic.store, [name].copy)
            if is_calm and child.calls == calls:
                DBOS.wake_queue(Queue.SUSPECTS)
            left = clinic.jobs(
                *INPUT_QUEUES,
                *[Queue.SUSPECTS] * is_calm,
                status=["ENQUEUED", "PENDING", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            )
            return child.calls > calls or not left

        wait_for(is_over, 60)


@pytest.mark.parametrize("role", ["reader", "analyst"])
def test_an_input_that_kills_every_calm_process_is_set_aside(clinic, role):
    clinic.receive(small_photo())
    setattr(clinic, role, child := FailingProcess(Death))
    for life in range(8):
        live(clinic, f"life-{life}", child, is_calm=True)
    overview = clinic.finish()
    assert (child.calls, overview.results, overview.is_idle) == (5, {"error": 1}, True)
    assert overview.latest_unmeasured[0].reason == engine.SET_ASIDE
    assert [each.Modality for each in clinic.in_pacs()] == ["XC"]


def test_a_run_of_unrelated_kills_sets_nothing_aside(clinic):
    clinic.receive(small_photo())
    clinic.analyst = child = FailingProcess(Death)
    for life in range(12):
        live(clinic, f"life-{life}", child, is_calm=False)
    assert child.calls == 2
    clinic.analyst = InlineProcess()
    live(clinic, "calm", child, is_calm=True)
    assert clinic.finish().results == {"measured": 1}


@pytest.mark.parametrize("was_running", [True, False])
def test_a_clock_that_is_set_back_delays_no_visit(clinic, monkeypatch, was_running):
    clinic.restart(clinic.config.model_copy(update={"quiet_seconds": 2}))
    now, watch = time.time, recovery.Watch(clinic.store, [clinic.files.process_name].copy)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now() + 3600)
        clinic.receive(small_photo())
        clinic.analyse()
        with clinic.running_jobs(Queue.TIMERS):
            clinic.wait_for_jobs(Queue.TIMERS)
            if was_running:
                watch.look()
    assert [each.is_closed for each in clinic.rows(Visit)] == [False]
    with clinic.running_jobs(Queue.TIMERS):
        watch.look()
        wait_for(lambda: clinic.rows(Result, Result.state == ResultState.DUE), 30)


def test_schedules_start_afresh_once_the_clock_has_been_ahead(clinic):
    with clinic.running_jobs(Queue.PULSES):
        engine.start_schedules()
        with clinic.database.writing() as session:
            session.execute(text("UPDATE workflow_schedules SET last_fired_at = '2999-01-01T00:00:00+00:00'"))
        engine.start_schedules()
        assert not [each for each in DBOS.list_schedules() if "2999" in str(each["last_fired_at"])]
