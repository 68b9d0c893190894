"""The child processes that work on pixels for reviewers. Only a short-lived one ever loads a network."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

from dicom_io.errors import InputError
from node.base.child_process import ChildProcess
from pipelines.editing import EditError
from pipelines.registry import PIPELINES

P = ParamSpec("P")
T = TypeVar("T")


class ReviewChild(ChildProcess):
    """It stays from the first login on."""

    def __init__(self, *, is_warm: bool = True) -> None:
        super().__init__(_warm_up if is_warm else None)

    def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return super().run(_with_plain_errors, partial(function, *args, **kwargs))


def run_once(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """In a child that ends with the call, and takes the network's memory with it."""
    with ReviewChild(is_warm=False) as child:
        return child.run(function, *args, **kwargs)


def _warm_up() -> None:
    import node.results.revising  # noqa: F401 (and the DICOM and FHIR libraries with it)

    for pipeline in PIPELINES.values():
        pipeline.warm_up_editor()


def _with_plain_errors(call: Callable[[], T]) -> T:
    try:
        return call()
    except EditError as error:
        raise InputError(str(error)) from error
