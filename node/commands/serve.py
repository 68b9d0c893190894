"""`gumline serve`, `worker` and `init`."""

import logging
import signal
import threading
import warnings
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from dicom_io.errors import InputError
from node.commands.console import DEFAULT_SITE_FILE, SiteFile, console

_log = logging.getLogger(__name__)


def serve(
    config: SiteFile = DEFAULT_SITE_FILE,
    receive_only: Annotated[
        bool, typer.Option("--receive-only", help="Leave the jobs to `gumline worker` processes.")
    ] = False,
) -> None:
    """Run the node until SIGTERM or Ctrl-C."""
    _run(config, listens=True, works=not receive_only)


def worker(config: SiteFile = DEFAULT_SITE_FILE) -> None:
    """Analyse and deliver for the receivers that share its PostgreSQL database and data folder."""
    _run(config, listens=False, works=True)


def _run(config: Path, *, listens: bool, works: bool) -> None:
    from node.settings import load_site

    site = load_site(config)
    stopping = stop_requested()
    start_logging(logging.INFO)

    from node.service.running import running_node

    with running_node(site, listens=listens, works=works):
        if listens:
            _log.info("Listening as %s on %s:%d", site.dicom.ae_title, site.dicom.host, site.dicom.port)
        else:
            _log.info("Taking jobs")
        stopping.wait()
        _log.info("Stopping; unfinished work resumes at the next start")


def init(folder: Annotated[Path, typer.Argument(file_okay=False, metavar="[DIR]")] = Path()) -> None:
    """Write a commented site file."""
    path = folder / DEFAULT_SITE_FILE
    if path.exists():
        raise InputError(f"{path} exists already, and was left as it is.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes((files("node") / "gumline.toml").read_bytes())
    console().print(
        f"Wrote {path}. Edit its sources and destinations, then run: gumline serve --config {path}"
    )


def stop_requested() -> threading.Event:
    stopping = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopping.set())
    return stopping


def start_logging(level: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("node").setLevel(level)
    # These libraries quote the values that they dislike, patients' names among them.
    warnings.simplefilter("ignore")
    for library in ("pydicom", "pynetdicom", "highdicom"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
