"""Ask for a job in the transaction that makes its work, so that neither exists without the other."""

import uuid
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy.orm import Session

from node.store.database import Database
from node.store.marks import JOBS_QUEUED, read_mark

if TYPE_CHECKING:  # DBOS takes a second to load, and most commands ask for no job
    from dbos import EnqueueOptions


class Job(StrEnum):
    ADMIT = "admit"  # an input
    ANALYSE = "analyse"  # a result
    REISSUE = "reissue"  # a result, with its patient's mended details
    WAIT_FOR_QUIET = "wait-for-quiet"  # of a visit
    CLOSE_VISIT = "close-visit"
    DELIVER = "deliver"  # to a destination
    END_PAUSE = "end-pause"  # of a destination
    ASK_ARCHIVE = "ask-archive"  # for Storage Commitment
    ANSWER_SOURCE = "answer-source"  # that asked for it
    TIDY = "tidy"
    TICK = "tick"  # once a minute
    PULSE = "pulse"  # it does nothing, and shows that jobs run


class Queue(StrEnum):
    ADMISSIONS = "admissions"
    ANALYSES = "analyses"
    SUSPECTS = "suspects"  # admissions and analyses that were in hand whenever a process died
    TIMERS = "timers"
    DESTINATIONS = "destinations"
    SOURCES = "sources"
    UPKEEP = "upkeep"
    PULSES = "pulses"  # apart, so that a backlog does not pass for a fault


PEER_QUEUES = (Queue.DESTINATIONS, Queue.SOURCES)  # a job's first key names its peer, who delays no other
INPUT_QUEUES = (Queue.ADMISSIONS, Queue.ANALYSES)
QUEUE_OF = {
    Job.ADMIT: Queue.ADMISSIONS,
    **dict.fromkeys((Job.ANALYSE, Job.REISSUE), Queue.ANALYSES),
    **dict.fromkeys((Job.WAIT_FOR_QUIET, Job.CLOSE_VISIT, Job.TICK), Queue.TIMERS),
    **dict.fromkeys((Job.DELIVER, Job.END_PAUSE, Job.ASK_ARCHIVE), Queue.DESTINATIONS),
    Job.ANSWER_SOURCE: Queue.SOURCES,
    Job.TIDY: Queue.UPKEEP,
    Job.PULSE: Queue.PULSES,
}


class Call(NamedTuple):
    """A workflow's arguments. DBOS pickles them, so they are stored as plain values."""

    job: str
    keys: tuple[Any, ...] = ()
    wait_seconds: float = 0.0
    failures: tuple[str, ...] = ()  # the kinds of its latest errors

    def options(self, queue: Queue | None = None) -> "EnqueueOptions":
        """Each queue has a workflow of its own name."""
        queue = queue or QUEUE_OF[Job(self.job)]
        options: EnqueueOptions = {"workflow_name": queue.value, "queue_name": queue.value}
        if queue in PEER_QUEUES:
            options["queue_partition_key"] = self.keys[0]
        return options


def enqueue(
    session: Session,
    job: Job,
    *keys: Any,
    wait_seconds: float = 0.0,
    failures: tuple[str, ...] = (),
    queue: Queue | None = None,
    job_id: str = "",
) -> str:
    """Gives the job's id. Records that no node has started on yet get their jobs when one does."""
    database: Database = session.info["database"]
    call, job_id = Call(job.value, keys, wait_seconds, failures), job_id or f"{job}-{uuid.uuid4().hex}"
    database.has_jobs = database.has_jobs or read_mark(session, JOBS_QUEUED) is not None
    if database.has_jobs:
        options = call.options(queue) | {"workflow_id": job_id}
        if wait_seconds:
            options["delay_seconds"] = wait_seconds
        elif queue is not Queue.SUSPECTS:
            session.info["queues"].add(options["queue_name"])
        database.jobs.enqueue_in_transaction(session, options, *call)
    return job_id
