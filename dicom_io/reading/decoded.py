"""Decoded pixels, handed from one process to the next in a file. A JPEG 2000 volume takes ten seconds."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset


def save_decoded(frames: NDArray[Any], path: Path) -> None:
    """Without the file, the image is only decoded again."""
    partial = path.with_suffix(".partial.npy")
    try:
        np.save(partial, frames)
        partial.rename(path)
    except OSError:
        partial.unlink(missing_ok=True)


def with_decoded(source: Dataset, path: Path) -> Dataset:
    """`decode` then gives the pixels that were saved there, if any were."""
    with suppress(FileNotFoundError):
        source.decoded_frames = np.asarray(np.load(path, mmap_mode="r"))
    return source
