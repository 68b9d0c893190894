"""What DBOS leaves to its user: dead processes, jobs past their recovery limit, and a clock set back."""

import logging
import math
import time
from collections.abc import Callable, Collection

from dbos import DBOS, WorkflowStatus
from sqlalchemy import select

from node.jobs.engine import SET_ASIDE, call_of, start_schedules
from node.store.marks import JOBS_QUEUED, read_mark, set_mark
from node.store.queue import INPUT_QUEUES, Job, Queue, enqueue
from node.store.store import Store
from node.store.tables import CommitmentRequest, Input, InputState, Result, ResultState, Visit
from node.store.visits import reopen

PULSE_SECONDS = 4.0

_MISSED_PULSES = 4
_CLOCK_JUMP_SECONDS = 60

_log = logging.getLogger(__name__)


def queue_unfinished(store: Store) -> None:
    """Records from a backup or an older version have no jobs. And the site file may release more now."""
    with store.database.writing() as session:
        if read_mark(session, JOBS_QUEUED) is None:
            set_mark(session, JOBS_QUEUED, time.time())
            is_mended = (Input.mended_details.is_not(None), Input.result_id.is_not(None))
            for job, keys in (
                (Job.ADMIT, select(Input.id).where(Input.state == InputState.RECEIVED).order_by(Input.id)),
                (Job.ANALYSE, select(Result.id).where(Result.state == ResultState.DUE).order_by(Result.id)),
                (Job.REISSUE, select(Input.result_id).where(*is_mended).distinct()),
                (Job.ANSWER_SOURCE, select(CommitmentRequest.sender, CommitmentRequest.id)),
            ):
                for each in session.execute(keys).all():
                    enqueue(session, job, *each)
            waiting = select(Result.visit_id).where(Result.state == ResultState.WAITING)
            for visit in session.scalars(select(Visit).where(Visit.id.in_(waiting) | ~Visit.is_closed)).all():
                reopen(session, visit)
        for destination in store.config.destinations:
            enqueue(session, Job.DELIVER, destination.name)


def take_over(store: Store, living: Callable[[], Collection[str]]) -> None:
    """A process is among the `living` before it takes a job."""
    stopped = DBOS.list_workflows(
        status=["PENDING", "ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"], load_output=False
    )
    running = [each for each in stopped if each.status == "PENDING"]
    if gone := {each.executor_id for each in running if each.executor_id} - set(living()):
        _log.warning("Taking over the jobs of %s", ", ".join(sorted(gone)))
        for each in running:
            if each.executor_id in gone and each.name in (*INPUT_QUEUES, Queue.SUSPECTS):
                _log.warning("The job '%s %d' was cut short", call_of(each).job, call_of(each).keys[0])
        DBOS.recover_workflows(sorted(gone))
    for each in stopped:
        if each.status != "PENDING":
            if each.name != "scheduled":
                _replace(store, each)
            DBOS.delete_workflow(each.workflow_id)


def _replace(store: Store, stopped: WorkflowStatus) -> None:
    """Suspects run one at a time, so a job that only ran beside the killer is not set aside with it."""
    job, keys, *_ = call_of(stopped)
    queue = None
    if stopped.status != "ERROR":
        queue, keys = (
            (None, (keys[0], SET_ASIDE)) if stopped.name == Queue.SUSPECTS else (Queue.SUSPECTS, keys)
        )
    with store.database.writing() as session:
        # Under this id it is queued once, however many processes see the old one.
        enqueue(session, Job(job), *keys, queue=queue, job_id=f"{stopped.workflow_id}+")


def shorten_waits() -> None:
    """DBOS keeps a wait as the time of its end, so a clock that is set back would lengthen it."""
    for each in DBOS.list_workflows(status="DELAYED", load_output=False):
        wait_seconds = call_of(each).wait_seconds
        if (each.delay_until_epoch_ms or 0) / 1000 > time.time() + wait_seconds:
            DBOS.set_workflow_delay(each.workflow_id, delay_seconds=wait_seconds)


class Watch:
    """Looks after the jobs once a beat, by a clock that nobody sets."""

    def __init__(self, store: Store, living: Callable[[], Collection[str]]) -> None:
        self._store, self._living = store, living
        self._clock_offset = math.inf  # it may have been set back while the node was off
        self._pulse_id, self._pulsed_at, self._answered_at = "", -math.inf, time.monotonic()

    def look(self) -> None:
        self._store.files.clear_incoming(self._living)
        take_over(self._store, self._living)
        offset = time.time() - time.monotonic()
        if offset < self._clock_offset - 1:
            shorten_waits()
        if _CLOCK_JUMP_SECONDS < abs(offset - self._clock_offset) < math.inf:
            start_schedules()
        self._clock_offset = offset
        if time.monotonic() > self._pulsed_at + PULSE_SECONDS:
            self._pulse()

    def do_jobs_run(self) -> bool:
        return time.monotonic() < self._answered_at + _MISSED_PULSES * PULSE_SECONDS

    def _pulse(self) -> None:
        """It has a delay, so that it also shows that delayed jobs come due."""
        if self._pulse_id:
            last = DBOS.get_workflow_status(self._pulse_id)
            if last is None or last.status == "SUCCESS":
                self._answered_at = time.monotonic()
        with self._store.database.writing() as session:
            next_id = enqueue(session, Job.PULSE, wait_seconds=0.001)
        last_id, self._pulse_id, self._pulsed_at = self._pulse_id, next_id, time.monotonic()
        DBOS.delete_workflow(last_id)
