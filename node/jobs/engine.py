"""DBOS runs every job. A job checks its row first, so it can run twice, or stop at any line, without harm."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from dbos import DBOS, WorkflowStatus
from dbos import error as dbos_errors
from sqlalchemy import update

from node.base.child_process import StoppingError
from node.store.database import APPLICATION, Database
from node.store.queue import INPUT_QUEUES, PEER_QUEUES, QUEUE_OF, Call, Job, Queue, enqueue
from node.store.tables import Input, Result

Handlers = Mapping[Job, Callable[..., object]]

TRIES, SUSPECTS_TRIES = 2, 3  # that may end with the death of the process
CALM_SECONDS = 20.0  # a suspect runs only in a process that has stayed up for this long without it
SET_ASIDE = (
    f"The node died or ran out of memory on this input {TRIES + SUSPECTS_TRIES} times: "
    "give it more memory and run `gumline retry --input`, or report it."
)

_SCHEDULES = {Job.TIDY: "0 * * * *", Job.TICK: "* * * * *"}
_POLL_SECONDS = {Queue.ADMISSIONS: 0.25, Queue.TIMERS: 0.25}  # for another process's jobs, and delayed ones
_LONGEST_WAIT_SECONDS, _KEPT_FAILURES = 60.0, 10

_log = logging.getLogger(__name__)


class _Running:
    """DBOS is one to a process, and calls plain functions."""

    database: Database
    handlers: Handlers
    busy: set[str]  # the queues whose one slot is taken


@contextmanager
def running_jobs(
    database: Database,
    process_name: str,
    handlers: Handlers,
    queues: Collection[Queue],
    stop_seconds: int = 0,
) -> Iterator[None]:
    """It takes the jobs of `queues`. `prepare_queues` comes first."""
    _Running.database, _Running.handlers, _Running.busy = database, handlers, set()
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_engine": database.jobs_engine,
            "executor_id": process_name,
            # By default this is a hash of the code, and any upgrade would strand the jobs in flight.
            "application_version": "1",
            "use_listen_notify": False,  # no job waits for a message, so it would only hold a connection
            "notification_listener_polling_interval_sec": 0.02,  # its idle thread delays a stop by this much
            "log_level": "WARNING",
        }
    )
    try:
        DBOS.listen_queues([each.value for each in queues])
        DBOS.launch()
        database.wake_queue = _wake
        for queue in queues:
            if queue is not Queue.SUSPECTS:
                _wake(queue)
        yield
    finally:
        database.wake_queue = None
        DBOS.destroy(workflow_completion_timeout_sec=stop_seconds)


def prepare_queues(database: Database) -> None:
    DBOS.migrate(database.engine.url.render_as_string(hide_password=False))
    for queue in Queue:
        limit = "worker_concurrency"
        if queue in PEER_QUEUES:
            # A lone process counts its own jobs, so one whose end a full disk kept unrecorded holds no slot.
            limit = "partition_concurrency" if database.is_shared else "partition_worker_concurrency"
        one_at_a_time: dict[str, Any] = {limit: 1}
        # A queue waits this long before its first poll too.
        poll_seconds = CALM_SECONDS if queue is Queue.SUSPECTS else _POLL_SECONDS.get(queue, 1.0)
        database.jobs.register_queue(queue.value, polling_interval_sec=poll_seconds, **one_at_a_time)


def start_schedules() -> None:
    """Afresh: DBOS waits for the clock to pass a schedule's last time, and makes up for every missed one."""
    for job in _SCHEDULES:
        DBOS.delete_schedule(job.value)
    DBOS.apply_schedules(
        [
            {
                "schedule_name": job.value,
                "workflow_fn": _scheduled,
                "schedule": cron,
                "context": job.value,
                "queue_name": QUEUE_OF[job].value,
            }
            for job, cron in _SCHEDULES.items()
        ]
    )
    DBOS.trigger_schedule(Job.TIDY.value)


def forget_finished(database: Database) -> None:
    """DBOS keeps every job's history until it is deleted."""
    finished = database.jobs.list_workflows(
        status="SUCCESS", load_input=False, load_output=False, limit=30_000
    )
    database.jobs.delete_workflows([each.workflow_id for each in finished])


def call_of(workflow: WorkflowStatus) -> Call:
    assert workflow.input
    return Call(*workflow.input["args"])


# A failure gets here only if the records cannot be written. No job could run then, so it keeps its slot.
@DBOS.step(name="run", retries_allowed=True, max_attempts=sys.maxsize, backoff_rate=1.0, interval_seconds=2.0)
def _run(*arguments: Any) -> None:
    call = Call(*arguments)
    job, keys = Job(call.job), call.keys
    try:
        _Running.handlers[job](*keys)
    except StoppingError:  # as a new job, so that a stop never counts as a death
        with _Running.database.writing() as session:
            enqueue(session, job, *keys, wait_seconds=1.0, failures=call.failures)
    except Exception as error:
        _log.exception("The job '%s' failed, and will be tried again", " ".join(map(str, (job, *keys))))
        _try_later(job, keys, (*call.failures, type(error).__name__), error)


def _try_later(job: Job, keys: tuple[Any, ...], failures: tuple[str, ...], error: Exception) -> None:
    """As a delayed job. A step's own retries would wait in the queue's one slot, and hold up the rest."""
    if job in _SCHEDULES:
        return
    out_of_memory = failures.count(MemoryError.__name__)
    with _Running.database.writing() as session:
        if QUEUE_OF[job] in INPUT_QUEUES:
            table = Input if job is Job.ADMIT else Result
            reason = f"The node failed on it, and keeps trying ({error!r})."  # for `gumline status`
            undone = table.state.in_(("RECEIVED", "DUE"))
            session.execute(update(table).where(table.id == keys[0], undone).values(reason=reason))
            if out_of_memory >= TRIES + SUSPECTS_TRIES:
                keys = (keys[0], SET_ASIDE)
        wait_seconds = min(2.0 ** (len(failures) - 1), _LONGEST_WAIT_SECONDS)
        wait_seconds = max(wait_seconds, CALM_SECONDS if out_of_memory >= TRIES else 0)
        enqueue(session, job, *keys, wait_seconds=wait_seconds, failures=failures[-_KEPT_FAILURES:])


def _wake(queue: str) -> None:
    if queue not in _Running.busy:  # a poll would only take the write lock from a receiver
        with suppress(dbos_errors.DBOSException):  # another process listens to it, or this one is stopping
            DBOS.wake_queue(queue)


def _wake_once_free(queue: Queue) -> None:
    """DBOS frees a slot a moment after its job ends, and leaves the next job to the next poll."""
    for seconds in (0.004, 0.012, 0.04, 0.2):
        time.sleep(seconds)
        if wake := _Running.database.wake_queue:
            wake(queue)


def _define_workflow(queue: Queue) -> None:
    tries = TRIES if queue in INPUT_QUEUES else SUSPECTS_TRIES if queue is Queue.SUSPECTS else None

    @DBOS.workflow(name=queue.value, max_recovery_attempts=tries and tries - 1)
    def workflow(*arguments: Any) -> None:
        busy = set() if queue in PEER_QUEUES else _Running.busy
        busy.add(queue)
        _run(*arguments)
        busy.discard(queue)
        if queue is not Queue.SUSPECTS:
            threading.Thread(target=_wake_once_free, args=(queue,), daemon=True).start()


@DBOS.workflow(name="scheduled", max_recovery_attempts=None)
def _scheduled(_at: datetime, job: str) -> None:
    _run(job)


for _queue in Queue:
    _define_workflow(_queue)
