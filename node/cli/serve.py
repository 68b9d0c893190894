"""`gumline serve`, `worker` and `init`."""

import logging
import os
import signal
import threading
import time
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from dicom_io.errors import InputError
from node.base.console import console
from node.cli.options import DEFAULT_SITE_FILE, SiteFile, read_config

_STOP_SECONDS = 20

_log = logging.getLogger(__name__)


def serve(
    site_file: SiteFile = DEFAULT_SITE_FILE,
    receive_only: Annotated[
        bool, typer.Option("--receive-only", help="Leave the jobs to `gumline worker` processes.")
    ] = False,
) -> None:
    """Run the node until SIGTERM or Ctrl-C. SIGHUP reloads the site file."""
    _run(site_file, listens=True, works=not receive_only)


def worker(site_file: SiteFile = DEFAULT_SITE_FILE) -> None:
    """Analyse and deliver for the receivers that share its PostgreSQL database and data folder."""
    _run(site_file, listens=False, works=True)


def _run(site_file: Path, *, listens: bool, works: bool) -> None:
    from node.base.logs import start_logging

    reloading = threading.Event()
    signal.signal(signal.SIGHUP, lambda *_: reloading.set())
    config = read_config(site_file)
    stopping = stop_requested()
    start_logging(logging.INFO, config.log_format)

    from node.server.reloading import reload_config
    from node.server.running import running_node

    with running_node(config, listens=listens, works=works) as store:
        if listens:
            _log.info("Listening as %s on %s:%d", config.dicom.ae_title, config.dicom.host, config.dicom.port)
        else:
            _log.info("Taking jobs")
        while wait_until(stopping, reloading) is reloading:
            reloading.clear()
            reload_config(store, site_file)
        _log.info("Stopping; unfinished work resumes at the next start")
        deadline = threading.Timer(_STOP_SECONDS, _stop_now)
        deadline.daemon = True
        deadline.start()


def _stop_now() -> None:
    """Every job is safe to cut off, so a peer or a database that hangs need not hold up a stop."""
    _log.warning("Stopping without waiting any longer for a peer or the database")
    os._exit(0)


def init(folder: Annotated[Path, typer.Argument(file_okay=False, metavar="[DIR]")] = Path()) -> None:
    """Write a commented site file."""
    path = folder / DEFAULT_SITE_FILE
    if path.exists():
        raise InputError(f"{path} exists already, and was left as it is.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes((files("node.config") / "gumline.toml").read_bytes())
    console().print(
        f"Wrote {path}. Edit its sources and destinations, then run: gumline serve --config {path}"
    )


def stop_requested() -> threading.Event:
    stopping = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopping.set())
    return stopping


def wait_until(*events: threading.Event) -> threading.Event:
    """Not `wait`: the signal may go to another thread, and its handler runs only when this one wakes."""
    while not (first := next((each for each in events if each.is_set()), None)):
        time.sleep(0.2)
    return first
