"""The job engine, DBOS, behind one thin module. A job is a kind and a key; its state is in the records."""

import logging
import sqlite3
from collections.abc import Callable, Collection, Mapping
from enum import StrEnum
from pathlib import Path

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID
from sqlalchemy import URL, Engine, create_engine, event

from node.base.child_process import StoppingError
from node.store.database import Database


class Job(StrEnum):
    """Each kind has its own queue."""

    ADMIT = "admit"
    ANALYSE = "analyse"
    DELIVER = "deliver"


Handlers = Mapping[Job, Callable[[str], None]]

_AT_ONCE = {Job.ADMIT: 1, Job.ANALYSE: 1, Job.DELIVER: None}  # deliveries: one job for each destination
_PHRASES = {Job.ADMIT: "admit input", Job.ANALYSE: "make result", Job.DELIVER: "deliver to"}
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]

_handlers: dict[Job, Callable[[str], None]] = {}  # DBOS is one to a process, and finds workflows by name
_running: set[str | None] = set()  # workflows whose handlers have not returned
_idle: set[str] = set()  # this process's workflows that were pending without running, at the last look
_log = logging.getLogger(__name__)


def start(database: Database, process_name: str, scratch: Path, handlers: Handlers) -> None:
    _handlers.update(handlers)
    DBOS(
        config={
            "name": "gumline",
            "system_database_engine": database.engine if database.is_shared else _own_queue(scratch),
            "executor_id": process_name,
            # By default this is a hash of the code, and any upgrade would strand the jobs in flight.
            "application_version": "1",
            "use_listen_notify": False,  # no job waits for a message, so it would only hold a connection
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    for job, at_once in _AT_ONCE.items():
        DBOS.register_queue(job.value, worker_concurrency=at_once)


def stop() -> None:
    DBOS.destroy(workflow_completion_timeout_sec=5)


def enqueue_once(job: Job, key: str, version: int) -> None:
    """Nothing happens if the engine still remembers the same job."""
    with SetWorkflowID(f"{job}-{key}-{version}"):
        DBOS.enqueue_workflow(job.value, _workflow, job.value, key)


def enqueue_unless_active(job: Job, key: str) -> None:
    # The engine would refuse it too, but each refusal is an error in PostgreSQL's log.
    active = DBOS.list_queued_workflows(queue_name=job.value, load_input=False, load_output=False)
    if key not in (each.deduplication_id for each in active):
        with SetEnqueueOptions(deduplication_id=key, duplication_policy="return-existing"):
            DBOS.enqueue_workflow(job.value, _workflow, job.value, key)


def wake(job: Job) -> None:
    """A queue looks for work once a second by itself. Quicker polling would cost a tenth of a core."""
    DBOS.wake_queue(job.value)


def take_over(living: Callable[[], Collection[str]]) -> None:
    """Queue again the jobs of processes that are gone. A process is known before it takes a job."""
    running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    if gone := {each.executor_id for each in running if each.executor_id} - set(living()):
        _log.warning("Taking over the jobs of %s", ", ".join(sorted(gone)))
        DBOS.recover_workflows(sorted(gone))


def forget_finished() -> None:
    """This keeps the history small, and lets a job that failed be enqueued again."""
    finished = DBOS.list_workflows(status=_FINISHED, load_input=False, load_output=False, limit=10_000)
    DBOS.delete_workflows([each.workflow_id for each in finished])


def forget_abandoned() -> None:
    """If the engine cannot record a job's end, as on a full disk, the job keeps its queue's slot for ever."""
    pending = DBOS.list_workflows(
        status="PENDING", executor_id=DBOS.executor_id, load_input=False, load_output=False
    )
    idle = {each.workflow_id for each in pending} - _running
    if abandoned := idle & _idle:  # seen only once, it may be just starting or ending
        DBOS.delete_workflows(sorted(abandoned))
    _idle.clear()
    _idle.update(idle)


def _own_queue(scratch: Path) -> Engine:
    """A lone process fills its queue from the records at each start, so the queue need not survive."""
    engine = create_engine(URL.create("sqlite", database=str(scratch / "jobs.sqlite")), max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = "IMMEDIATE"  # as DBOS sets up its own connections
        for pragma in (
            "busy_timeout = 30000",
            "foreign_keys = ON",
            "journal_mode = WAL",
            "synchronous = OFF",
        ):
            connection.execute(f"PRAGMA {pragma}")

    return engine


@DBOS.workflow(name="job")
def _workflow(job: str, key: str) -> None:
    _step(job, key)


@DBOS.step(name="run")
def _step(job: str, key: str) -> None:
    _running.add(DBOS.workflow_id)
    try:
        _handlers[Job(job)](key)
    except StoppingError:
        pass
    except Exception:  # its row is still due, so the dispatcher enqueues it again
        _log.exception("The job to %s %s failed, and will be tried again", _PHRASES[Job(job)], key)
    finally:
        _running.discard(DBOS.workflow_id)
