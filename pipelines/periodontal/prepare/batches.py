"""Work through a volume a few B-scans at a time: they stay in the cache, and every core takes some."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

BATCH_SIZE = 16
MOST_THREADS = 8  # more only queue for the interpreter's lock


def in_batches(work: Callable[[slice], None], count: int) -> None:
    """Call `work` on slices that cover `count` items. Each call must write only to its own slice."""
    on_every_core(work, [slice(first, first + BATCH_SIZE) for first in range(0, count, BATCH_SIZE)])


def on_every_core(work: Callable[[ItemT], ResultT], items: Sequence[ItemT]) -> list[ResultT]:
    """Threads suffice, because NumPy and OpenCV let go of the interpreter's lock."""
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(min(MOST_THREADS, cv2.getNumberOfCPUs())) as threads:
        return list(threads.map(work, items))
