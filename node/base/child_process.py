"""A warm process for work on pixels: a crash or a hang there costs one input, never the caller."""

import errno
import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, ParamSpec, Self, TypeVar

from dicom_io.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

TIME_LIMIT_SECONDS = 600
_TRIES = 3
_log = logging.getLogger(__name__)


class StoppingError(Exception):
    """The work was cut short on purpose, and says nothing about the input."""


class ChildProcess:
    """Runs one call at a time. It costs memory, so it starts at its first call, or when it is woken."""

    def __init__(
        self, warm_up: Callable[[], None] | None = None, time_limit_seconds: float = TIME_LIMIT_SECONDS
    ) -> None:
        self._warm_up, self._time_limit_seconds = warm_up, time_limit_seconds
        self._turn, self._starting = threading.Lock(), threading.Lock()
        self._started = self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wake(self) -> Self:
        with self._starting:
            if not (self._started or self._stopped):
                self._start()
                self._started = True
        return self

    def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Raises InputError if the input is at fault, and OSError or MemoryError if the machine is."""
        self.wake()
        with self._turn:
            for _ in range(_TRIES):
                if self._stopped:
                    raise StoppingError
                self._await_warmth()
                try:
                    return self._pool.submit(function, *args, **kwargs).result(self._time_limit_seconds)
                except (BrokenProcessPool, TimeoutError):
                    self._restart()
                except MemoryError:
                    self._restart()  # a fresh process has the most room
                    raise
                except (InputError, OSError):
                    raise
                except Exception as error:
                    if self._stopped:  # the pool was shut under the call
                        raise StoppingError from None
                    _log.debug("The child process failed", exc_info=True)  # the text may quote patient data
                    raise InputError(
                        f"Gumline failed on this input ({type(error).__name__}: {error}): please report it."
                    ) from error
        raise InputError(
            f"This input crashed or hung the analysis {_TRIES} times: export it again, or report it."
        )

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
        if self._started:
            self._kill()

    def _await_warmth(self) -> None:
        """A process that dies before it has seen the input says nothing about the input."""
        for _ in range(_TRIES):
            with suppress(TimeoutError, CancelledError):
                if not isinstance(self._warm.exception(TIME_LIMIT_SECONDS), BrokenProcessPool):
                    return
            self._restart()
        raise OSError(errno.ECHILD, "The analysis process dies as it starts: check the machine's memory")

    def _restart(self) -> None:
        self._kill()
        if self._stopped:
            raise StoppingError from None
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_process)
        self._pid: Future[int] = self._pool.submit(os.getpid)
        self._warm: Future[Any] = self._pool.submit(self._warm_up) if self._warm_up else self._pid

    def _kill(self) -> None:
        with suppress(BrokenProcessPool, CancelledError, ProcessLookupError):
            pid = self._pid.result()
            if pid in (child.pid for child in multiprocessing.active_children()):
                os.kill(pid, signal.SIGKILL)
        self._pool.shutdown(cancel_futures=True)


def _prepare_process() -> None:
    for stop_signal in (
        signal.SIGINT,
        signal.SIGTERM,
        signal.SIGHUP,
    ):  # for the whole group; the parent decides
        signal.signal(stop_signal, signal.SIG_IGN)
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or torch's idle threads spin on the node's cores
    # The DICOM libraries warn of every nonconforming value, and quote it.
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
