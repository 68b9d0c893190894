import os
import time

import pytest

from dicom_io.errors import InputError
from node.worker import Worker, WorkerStoppedError


def test_a_crash_or_a_fault_costs_one_input():
    worker = Worker()
    first = worker.run(os.getpid)
    with pytest.raises(InputError, match="ValueError"):
        worker.run(int, "not a number")
    assert worker.run(os.getpid) == first != os.getpid()
    with pytest.raises(InputError, match="crashed or hung"):
        worker.run(os._exit, 1)
    assert worker.run(os.getpid) != first
    worker.stop()
    with pytest.raises(WorkerStoppedError):
        worker.run(os.getpid)


def test_work_past_the_time_limit_is_stopped():
    worker = Worker(time_limit_seconds=0.05)
    with pytest.raises(InputError, match="crashed or hung"):
        worker.run(time.sleep, 3600)
    worker.stop()
