"""Prometheus metrics. They are read from the records, so any receiver answers for the whole node."""

import shutil
import time
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from node.store.overview import read_overview
from node.store.processes import ROLES, role_of
from node.store.store import Store

_DELIVERY_STATES = ("sent", "pending", "awaiting_sign_off", "held")


class NodeCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        with self._store.database.reading() as session:
            overview = read_overview(session, self._store.config)
        outboxes = overview.outboxes.items()
        unsigned_since = overview.oldest_unsigned.received_at if overview.oldest_unsigned else None
        for name, description, value in (
            ("inputs", "Instances received, without resends.", overview.received),
            ("in_progress", "Inputs and results not yet done.", overview.in_progress),
            ("held_inputs", "Inputs that need a person.", len(overview.held_inputs)),
            ("unsigned_results", "Results that await a clinician.", overview.unsigned),
            ("oldest_unsigned_seconds", "Age of the oldest of those.", _age(unsigned_since)),
            ("signers", "Users who can sign.", overview.signers),
            ("disk_free_bytes", "Room in the data folder.", shutil.disk_usage(self._store.files.root).free),
        ):
            yield GaugeMetricFamily(f"gumline_{name}", description, value)
        yield _labelled(
            "results", "Results.", ["status"], {(status,): n for status, n in overview.results.items()}
        )
        yield _labelled(
            "deliveries",
            "Deliveries.",
            ["destination", "state"],
            {(name, state): getattr(each, state) for name, each in outboxes for state in _DELIVERY_STATES},
        )
        yield _labelled(
            "oldest_pending_delivery_seconds",
            "Age of the oldest delivery that could go and has not.",
            ["destination"],
            {(name,): _age(each.pending_since) for name, each in outboxes},
        )
        roles = [role_of(name) for name in overview.processes]
        yield _labelled("processes", "Live processes.", ["role"], {(r,): roles.count(r) for r in ROLES})


def _labelled(
    name: str, description: str, labels: Iterable[str], values: Mapping[tuple[str, ...], float]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"gumline_{name}", description, labels=list(labels))
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _age(since: float | None) -> float:
    return max(0.0, time.time() - since) if since else 0.0
