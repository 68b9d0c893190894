"""The job engine, DBOS, behind one thin module. A job is a kind and a key; its state is in the records."""

import logging
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID
from sqlalchemy import URL

from node.worker import WorkerStoppedError


class Job(StrEnum):
    """Each kind has its own queue."""

    ADMIT = "admit"
    ANALYSE = "analyse"
    DELIVER = "deliver"


Handlers = Mapping[Job, Callable[[str], None]]

_AT_ONCE = {Job.ADMIT: 1, Job.ANALYSE: 1, Job.DELIVER: None}  # deliveries: one job for each destination
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]

_handlers: dict[Job, Callable[[str], None]] = {}  # DBOS is one to a process, and finds workflows by name
_log = logging.getLogger(__name__)


def start(data_dir: Path, handlers: Handlers) -> None:
    _handlers.update(handlers)
    DBOS(
        config={
            "name": "gumline",
            "system_database_url": URL.create(
                "sqlite", database=str(data_dir / "jobs.sqlite")
            ).render_as_string(),
            # By default this is a hash of the code, and any upgrade would strand the jobs in flight.
            "application_version": "1",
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
    with SetEnqueueOptions(deduplication_id=key, duplication_policy="return-existing"):
        DBOS.enqueue_workflow(job.value, _workflow, job.value, key)


def wake(job: Job) -> None:
    """A queue looks for work once a second by itself. Quicker polling would cost a tenth of a core."""
    DBOS.wake_queue(job.value)


def forget_finished() -> None:
    """This keeps the history small, and lets a job that failed be enqueued again."""
    finished = DBOS.list_workflows(status=_FINISHED, load_input=False, load_output=False, limit=10_000)
    DBOS.delete_workflows([each.workflow_id for each in finished])


@DBOS.workflow(name="job")
def _workflow(job: str, key: str) -> None:
    _step(job, key)


@DBOS.step(name="run")
def _step(job: str, key: str) -> None:
    try:
        _handlers[Job(job)](key)
    except WorkerStoppedError:
        pass
    except Exception:  # its row is still due, so the dispatcher enqueues it again
        _log.exception("The job to %s %s failed, and will be tried again", job, key)
