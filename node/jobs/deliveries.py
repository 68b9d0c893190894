"""The jobs that serve a destination. Its pause after a failure is a delayed job, which all processes see."""

import time

from dbos import WorkflowStatus

from node.delivery.courier import Courier
from node.jobs.engine import call_of
from node.store.queue import Job, enqueue
from node.store.store import Store

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 120.0
UNTRIED_PAUSE_SECONDS = 10.0  # the fault may lie with the deliveries that failed, and not the destination

_GROWTH = 1.25  # so a pause is about a quarter of the outage so far


def deliver(store: Store, courier: Courier, name: str) -> None:
    pauses = _pauses(store, name)
    if not pauses:
        _empty_outbox(store, courier, name, 0.0)
    elif all(call_of(each).keys[3:] == (True,) for each in pauses):  # one object must not hold up the rest
        courier.empty_outbox(name, only_untried=True)
        courier.ask_archive(name)
    for pause in pauses:
        left_seconds = (pause.delay_until_epoch_ms or 0) / 1000 - time.time()
        was_asked_for = call_of(pause).keys[2:3] == (True,)
        if left_seconds > UNTRIED_PAUSE_SECONDS and not was_asked_for:
            store.database.jobs.set_workflow_delay(pause.workflow_id, delay_seconds=UNTRIED_PAUSE_SECONDS)


def end_pause(store: Store, courier: Courier, name: str, paused_seconds: float = 0.0, *_kind: bool) -> None:
    """Its time has come, or a person asked for a retry."""
    store.database.jobs.delete_workflows([each.workflow_id for each in _pauses(store, name)])
    _empty_outbox(store, courier, name, paused_seconds)


def _empty_outbox(store: Store, courier: Courier, name: str, paused_seconds: float) -> None:
    has_sent, failure = courier.empty_outbox(name)
    if failure:
        seconds = min(
            max(FIRST_PAUSE_SECONDS, 0 if has_sent else paused_seconds * _GROWTH), LONGEST_PAUSE_SECONDS
        )
        with store.database.writing() as session:
            keys = (name, seconds, failure.wait_seconds > 0, failure.may_be_its_own)
            enqueue(session, Job.END_PAUSE, *keys, wait_seconds=max(seconds, failure.wait_seconds))
    courier.ask_archive(name)


def _pauses(store: Store, name: str) -> list[WorkflowStatus]:
    waiting = store.database.jobs.list_workflows(
        status=["DELAYED", "ENQUEUED"], workflow_id_prefix=Job.END_PAUSE.value, load_output=False
    )
    return [each for each in waiting if each.queue_partition_key == name]
