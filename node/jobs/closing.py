"""The jobs that close a visit once it has been quiet."""

import time
from collections.abc import Callable

from dbos import DebouncerClient

from node.store import visits
from node.store.queue import Call, Job, enqueue
from node.store.store import Store
from node.store.tables import Visit

_LOOK_SECONDS, _LONGEST_LOOK_SECONDS = 0.5, 30.0  # an import of old studies keeps hundreds waiting


def wait_for_quiet(store: Store, visit_id: int) -> None:
    """A job of its own, because DBOS cannot debounce in the transaction that reopens the visit."""
    with store.database.reading() as session:
        changes = session.get_one(Visit, visit_id).changes
    call = Call(Job.CLOSE_VISIT.value, (visit_id, changes), store.config.quiet_seconds)
    DebouncerClient(store.database.jobs, call.options()).debounce(str(visit_id), call.wait_seconds, *call)


def close_visit(
    store: Store,
    traffic: Callable[[], visits.Traffic],
    visit_id: int,
    changes: int,
    quiet_at: float | None = None,
) -> None:
    quiet_at = min(quiet_at or time.time(), time.time())  # the clock may have been set back
    with store.database.writing() as session:
        visit = session.get_one(Visit, visit_id)
        if visit.is_closed:
            return
        if visit.changes != changes:
            enqueue(session, Job.WAIT_FOR_QUIET, visit_id)
        elif visits.may_get_more(session, visit_id, quiet_at, traffic()):
            wait_seconds = min(max(_LOOK_SECONDS, (time.time() - quiet_at) / 2), _LONGEST_LOOK_SECONDS)
            enqueue(session, Job.CLOSE_VISIT, visit_id, changes, quiet_at, wait_seconds=wait_seconds)
        else:
            visit.is_closed = True
            visits.advance(session, visit)
