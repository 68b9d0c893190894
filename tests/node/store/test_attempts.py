from contextlib import suppress

import pytest

from node.base.child_process import StoppingError
from node.jobs.work import Work
from node.store import attempts
from node.store.files import Files
from node.store.store import Store
from node.store.tables import Result
from node.store.upkeep_tables import Attempt
from tests.support.upkeep import small_photo


class Death(BaseException):
    """Like SIGKILL, it lets no handler write to the records."""


class Failing:
    def __init__(self, error):
        self.error, self.calls = error, 0

    def run(self, function, *arguments):
        if function.__name__ == "without_result":
            return function(*arguments)
        self.calls += 1
        raise self.error


def live_and_die(clinic, worker, job, lives):
    for life in range(lives):
        store = Store(clinic.config, clinic.database, Files(clinic.files.root, f"life-{life}"))
        with suppress(worker.error):
            getattr(Work(store, worker, worker), job)("1")


@pytest.mark.parametrize(("job", "error"), [("admit", Death), ("analyse", Death), ("analyse", MemoryError)])
def test_an_input_that_kills_every_calm_process_is_set_aside(clinic, monkeypatch, job, error):
    monkeypatch.setattr(attempts, "CALM_SECONDS", 0)
    clinic.receive(small_photo())
    if job == "analyse":
        clinic.admit()
    live_and_die(clinic, worker := Failing(error), job, lives=8)
    overview = clinic.finish()
    assert (worker.calls, overview.results, overview.is_idle) == (5, {"error": 1}, True)
    assert overview.latest_unmeasured[0].reason == attempts.SET_ASIDE
    assert [each.Modality for each in clinic.in_pacs()] == ["XC"]
    assert clinic.rows(Attempt) == []


def test_a_run_of_unrelated_kills_sets_nothing_aside(clinic, monkeypatch):
    clinic.receive(small_photo())
    clinic.admit()
    live_and_die(clinic, worker := Failing(Death), "analyse", lives=30)
    assert worker.calls == 2
    with clinic.database.writing() as session:
        assert session.scalars(attempts.resting_ids(Result)).all() == [1]
        session.get_one(Attempt, clinic.rows(Attempt)[0].id).not_before = 0
    monkeypatch.setattr(attempts, "CALM_SECONDS", 0)
    assert clinic.finish().results == {"measured": 1}


@pytest.mark.parametrize("error", [StoppingError, OSError])
def test_a_clean_stop_or_a_fault_of_the_machine_never_counts(clinic, error):
    clinic.receive(small_photo())
    clinic.admit()
    live_and_die(clinic, Failing(error), "analyse", lives=8)
    assert [each.strikes for each in clinic.rows(Attempt)] == [0]
    assert clinic.finish().results == {"measured": 1}
