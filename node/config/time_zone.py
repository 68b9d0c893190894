"""The site's time zone, as the process's own: every local time is then in it, in child processes too."""

import os
import time
import zoneinfo
from contextlib import suppress
from pathlib import Path


def zone_file(name: str) -> Path:
    """The C library would take a name that it does not know for UTC, without a word."""
    with suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError, StopIteration):
        zoneinfo.ZoneInfo(name)
        return next(path for folder in zoneinfo.TZPATH if (path := Path(folder, name)).is_file())
    raise ValueError("give an IANA name, such as Europe/Berlin, that this machine's tzdata package has")


def use_time_zone(name: str | None) -> None:
    if name:
        os.environ["TZ"] = f":{zone_file(name)}"
        time.tzset()
