import os
import time
from functools import partial

import pytest

from dicom_io.errors import InputError
from node.base.child_process import ChildProcess, LazyChildProcess, StoppingError
from tests.support.clinic import InlineProcess


def test_a_crash_or_a_fault_costs_one_input():
    worker = ChildProcess()
    first = worker.run(os.getpid)
    with pytest.raises(InputError, match="ValueError"):
        worker.run(int, "not a number")
    assert worker.run(os.getpid) == first != os.getpid()
    with pytest.raises(InputError, match="crashed or hung"):
        worker.run(os._exit, 1)
    assert worker.run(os.getpid) != first
    worker.stop()
    with pytest.raises(StoppingError):
        worker.run(os.getpid)


def test_work_past_the_time_limit_is_stopped():
    worker = ChildProcess(time_limit_seconds=0.05)
    with pytest.raises(InputError, match="crashed or hung"):
        worker.run(time.sleep, 3600)
    worker.stop()


def test_a_process_that_dies_as_it_starts_is_not_the_inputs_fault():
    worker = ChildProcess(partial(os._exit, 1))
    with pytest.raises(OSError, match="dies as it starts"):
        worker.run(os.getpid)
    worker.stop()


def test_a_lazy_worker_starts_once_at_its_first_use_and_not_after_a_stop():
    started = []
    worker = LazyChildProcess(lambda: started.append(1) or InlineProcess())
    assert started == []
    assert (worker.run(abs, -1), worker.run(abs, -2), started) == (1, 2, [1])
    worker.stop()
    with pytest.raises(StoppingError):
        worker.run(abs, -1)
