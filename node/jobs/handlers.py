"""Each of a worker's jobs, and what does it."""

from collections.abc import Callable
from functools import partial

from node.base.child_process import ChildProcess
from node.delivery.courier import Courier
from node.jobs import admission, analysis, closing, deliveries
from node.jobs.engine import Handlers, forget_finished
from node.store.commitment.archives import commits
from node.store.queue import Job, enqueue
from node.store.store import Store
from node.store.visits import Traffic


def workers_handlers(
    store: Store,
    reader: ChildProcess,
    analyst: ChildProcess,
    courier: Courier,
    traffic: Callable[[], Traffic],
) -> Handlers:
    return {
        Job.ADMIT: partial(admission.admit, store, reader),
        Job.ANALYSE: partial(analysis.analyse, store, analyst),
        Job.REISSUE: partial(analysis.reissue, store, analyst),
        Job.WAIT_FOR_QUIET: partial(closing.wait_for_quiet, store),
        Job.CLOSE_VISIT: partial(closing.close_visit, store, traffic),
        Job.DELIVER: partial(deliveries.deliver, store, courier),
        Job.END_PAUSE: partial(deliveries.end_pause, store, courier),
        Job.ASK_ARCHIVE: courier.ask_archive,
        Job.TICK: partial(_tick, store),
        Job.PULSE: lambda: None,
    }


def _tick(store: Store) -> None:
    forget_finished(store.database)
    with store.database.writing() as session:
        for archive in filter(commits, store.config.destinations):
            enqueue(session, Job.ASK_ARCHIVE, archive.name)
