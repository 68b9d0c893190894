"""A short version of tests/benchmarks/fault_run.py."""

import pytest

from tests.benchmarks.fault_run import fault_run

pytestmark = pytest.mark.interop


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_kills_and_outages_lose_nothing_and_duplicate_nothing(tmp_path, database):
    faults, counts = fault_run(tmp_path, database, instances=25, kills=5, seed=1)
    assert (faults, counts["instances acknowledged"]) == ([], 25)
