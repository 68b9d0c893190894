"""Turn rows that are due into jobs. After a crash, the same loop finds whatever was left undone."""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy import select
from sqlalchemy.orm import Session

from node.delivery.courier import Courier
from node.jobs import engine as jobs
from node.jobs.engine import Job
from node.store.attempts import resting_ids
from node.store.store import Store
from node.store.tables import Input, InputState, Result, ResultState
from node.store.visits import Traffic, all_traffic, closing_results

_LOOK_SECONDS = 0.25  # for what time alone makes due; anything else wakes the loop
_BUSY_LOOK_SECONDS = 0.1  # a job may have ended too late for the last wake
_REST_SECONDS = 0.02  # between rounds, so that a burst of instances is not slowed by a round for each
_BURST_GAP_SECONDS, _LONGEST_YIELD_SECONDS = 0.2, 5.0
_SWEEP_SECONDS = 10
_QUEUED_AHEAD = 64

_log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, store: Store, courier: Courier, traffic: Callable[[], Traffic]) -> None:
        self._database, self._courier, self._traffic = store.database, courier, traffic
        self._quiet_seconds, self._changed = store.config.quiet_seconds, store.changed
        self._stopping = threading.Event()
        self._enqueued: set[tuple[Job, str, int]] = set()
        self._next_sweep = self._burst_until = self._dispatched_at = 0.0
        self._latest_id = 0
        self._thread = threading.Thread(target=self._run, name="dispatcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._changed.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(_REST_SECONDS):
            self._changed.clear()
            if self._yields_to_senders():
                continue
            is_busy = False
            try:
                self._close_visits()
                is_busy = self._enqueue_due()
            except Exception:  # such as a full disk: the rows stay due
                _log.exception("Could not dispatch jobs")
                self._stopping.wait(5)
            self._changed.wait(_BUSY_LOOK_SECONDS if is_busy else _LOOK_SECONDS)

    def _yields_to_senders(self) -> bool:
        """A device waits for each answer, and nobody waits for a job in the middle of a burst."""
        now, latest_id = time.monotonic(), max(self._traffic().open_input_ids, default=0)
        if latest_id > self._latest_id:
            self._latest_id, self._burst_until = latest_id, now + _BURST_GAP_SECONDS
        if latest_id and now < min(self._burst_until, self._dispatched_at + _LONGEST_YIELD_SECONDS):
            return True
        self._dispatched_at = now
        return False

    def _close_visits(self) -> None:
        with self._database.reading() as session:
            if not self._closing(session):
                return
        with self._database.writing() as session:
            for result in self._closing(session):
                result.state = ResultState.DUE

    def _closing(self, session: Session) -> list[Result]:
        return closing_results(session, all_traffic(session, self._traffic()), self._quiet_seconds)

    def _enqueue_due(self) -> bool:
        """Whether anything is due."""
        if time.monotonic() > self._next_sweep:
            jobs.forget_finished()
            jobs.forget_abandoned()
            self._enqueued.clear()
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        received = (
            select(Input.id)
            .where(Input.state == InputState.RECEIVED, Input.id.not_in(resting_ids(Input)))
            .order_by(Input.reason.is_not(None), Input.id)
        )
        results = (
            select(Result.id, Result.changes)
            .where(Result.state == ResultState.DUE, Result.id.not_in(resting_ids(Result)))
            .order_by(Result.id)
        )
        with self._database.reading() as session:
            due = [(Job.ADMIT, str(key), 0) for key in session.scalars(received.limit(_QUEUED_AHEAD))]
            due += [
                (Job.ANALYSE, str(key), changes)
                for key, changes in session.execute(results.limit(_QUEUED_AHEAD))
            ]
            destinations = self._courier.due_destinations(session)
        for job in due:
            if job not in self._enqueued:
                jobs.enqueue_once(*job)
        self._enqueued = set(due)
        for name in destinations:
            jobs.enqueue_unless_active(Job.DELIVER, name)
        for kind in {kind for kind, _, _ in due} | ({Job.DELIVER} if destinations else set()):
            jobs.wake(kind)
        return bool(due or destinations)
