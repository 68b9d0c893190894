"""The log. It names inputs, results and deliveries by number, and never quotes what could name a patient."""

import copy
import logging
import re
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime
from types import TracebackType
from typing import Literal

from pythonjsonlogger.json import JsonFormatter

# Any other library may quote the value or the address that it dislikes.
_TRUSTED_LOGGERS = ("node", "dbos", "uvicorn")
_REPEAT_SECONDS = 30
_NUMBERED = re.compile(r"\b(input|result|delivery|visit) (\d+)\b", re.IGNORECASE)

_log = logging.getLogger(__name__)


def start_logging(level: int, log_format: Literal["text", "json"] = "text") -> None:
    handler = DiscreetHandler(log_format)
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("node").setLevel(level)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or it makes a handler of its own
    warnings.simplefilter("ignore")
    for library in ("pydicom", "pynetdicom", "highdicom"):  # they report each nonconforming value
        logging.getLogger(library).setLevel(logging.CRITICAL)
    sys.excepthook = _log_uncaught
    threading.excepthook = lambda failure: _log_uncaught(failure.exc_type, failure.exc_value, None)
    sys.unraisablehook = lambda failure: _log_uncaught(failure.exc_type, failure.exc_value, None)


class DiscreetHandler(logging.Handler):
    """Writes to standard error. Of an exception it gives the type, the code and the stack, not the text."""

    def __init__(self, log_format: Literal["text", "json"]) -> None:
        super().__init__()
        self._output = logging.StreamHandler()
        self._last_written: dict[tuple[str, int], float] = {}  # by a library's file and line
        self._is_json = log_format == "json"
        self._output.setFormatter(
            JsonFormatter("%(levelname)s %(name)s", rename_fields={"levelname": "level", "name": "logger"})
            if self._is_json
            else logging.Formatter("%(asctime)s %(levelname)s %(message)s")
        )

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.partition(".")[0] != "node":  # DBOS reports a full disk ten times a second
            place = record.pathname, record.lineno
            if abs(record.created - self._last_written.get(place, 0)) < _REPEAT_SECONDS:
                return
            self._last_written[place] = record.created
        message, error = _message(record), record.exc_info[1] if record.exc_info else None
        fields: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "message": message,
            **{f"{kind.lower()}_id": int(number) for kind, number in _NUMBERED.findall(message)},
        }
        if error:
            fields |= {"error": describe_error(error), "stack": _stack(error)}
            message += f"\n{fields['stack']}"
        # A new record, without the extras that a library may have attached.
        plain = logging.LogRecord(
            record.name, record.levelno, "", 0, fields if self._is_json else message, None, None
        )
        self._output.emit(plain)


def describe_error(error: BaseException) -> str:
    cause = getattr(error, "orig", None) or error  # SQLAlchemy wraps the driver's
    codes = (getattr(cause, name, None) for name in ("strerror", "sqlite_errorname", "sqlstate"))
    code = next(filter(None, codes), None)
    return f"{type(cause).__name__} ({code})" if code else type(cause).__name__


def _message(record: logging.LogRecord) -> str:
    withheld = f"A message from {record.name}, line {record.lineno}, is withheld: it may name a patient"
    if record.name.partition(".")[0] not in _TRUSTED_LOGGERS:
        return withheld
    record = copy.copy(record)
    if isinstance(record.args, tuple):
        record.args = tuple(
            describe_error(each) if isinstance(each, BaseException) else each for each in record.args
        )
    try:
        return record.getMessage()
    except (TypeError, ValueError):  # logging's own report of this would print the arguments
        return withheld


def _stack(error: BaseException | None) -> str:
    """The first cause first, as Python prints it."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.insert(0, error)
        error = error.__cause__ or error.__context__
    stacks = ("".join(traceback.format_tb(each.__traceback__)) + describe_error(each) for each in chain)
    return "\n".join(f"Traceback (most recent call last):\n{stack}" for stack in stacks)


def _log_uncaught(_kind: type[BaseException], error: BaseException | None, _: TracebackType | None) -> None:
    _log.error("An error was not handled", exc_info=error)
