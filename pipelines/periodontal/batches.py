"""Work through a volume a few B-scans at a time: they stay in the cache, and every core takes some."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2

BATCH_SIZE = 16
MOST_THREADS = 8  # more only queue for the interpreter's lock


def in_batches(work: Callable[[slice], None], count: int) -> None:
    """Call `work` on slices that cover `count` items. Each call must write only to its own slice."""
    batches = [slice(first, first + BATCH_SIZE) for first in range(0, count, BATCH_SIZE)]
    if len(batches) == 1:
        work(batches[0])
    else:
        with ThreadPoolExecutor(min(MOST_THREADS, cv2.getNumberOfCPUs())) as threads:
            list(threads.map(work, batches))
