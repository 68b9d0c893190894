"""The one error that users' input raises."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

_MACHINE_FAULTS = (errno.EIO, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOSPC)


class InputError(Exception):
    """An input cannot be used. The message is one plain sentence, with what to do about it."""


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Parsers and decoders fail on damaged files with errors of any type. Give the user one sentence."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) in _MACHINE_FAULTS:
            raise
        cause = " ".join(str(error).split()).rstrip(".")[:200] or type(error).__name__
        raise InputError(f"{what} cannot be read ({cause}): export or send it again.") from error
