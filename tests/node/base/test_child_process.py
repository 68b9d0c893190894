import multiprocessing
import os
import time
from functools import partial

import pytest

from dicom_io.errors import InputError
from node.base.child_process import ChildProcess, StoppingError


def test_a_crash_or_a_fault_costs_one_input():
    child = ChildProcess()
    first = child.run(os.getpid)
    with pytest.raises(InputError, match="ValueError"):
        child.run(int, "not a number")
    assert child.run(os.getpid) == first != os.getpid()
    with pytest.raises(InputError, match="crashed or hung"):
        child.run(os._exit, 1)
    assert child.run(os.getpid) != first
    child.stop()
    with pytest.raises(StoppingError):
        child.run(os.getpid)


def test_work_past_the_time_limit_is_stopped():
    child = ChildProcess(time_limit_seconds=0.05)
    with pytest.raises(InputError, match="crashed or hung"):
        child.run(time.sleep, 3600)
    child.stop()


def test_a_process_that_dies_as_it_starts_is_not_the_inputs_fault():
    child = ChildProcess(partial(os._exit, 1))
    with pytest.raises(OSError, match="dies as it starts"):
        child.run(os.getpid)
    child.stop()


def test_it_starts_at_its_first_use_and_not_after_a_stop():
    before = multiprocessing.active_children()
    with ChildProcess() as child:
        assert multiprocessing.active_children() == before
    with pytest.raises(StoppingError):
        child.run(abs, -1)
    assert multiprocessing.active_children() == before
