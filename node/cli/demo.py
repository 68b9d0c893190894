"""`gumline demo` and `gumline simulate`."""

import logging
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from node.base.console import console
from node.cli.serve import stop_requested, wait_until


class Simulated(StrEnum):
    OCT = "oct"
    PHOTO = "photo"


def demo(
    stay: Annotated[
        bool, typer.Option("--stay", help="Leave it running with a patient to review, until Ctrl-C.")
    ] = False,
) -> None:
    """Push simulated images through a node to a small PACS and EHR, all on loopback."""
    from node.base.logs import start_logging
    from node.demo.practice import running_practice
    from node.demo.tour import DemoError, tour

    start_logging(logging.WARNING)
    folder, terminal = Path(tempfile.mkdtemp(prefix="gumline-demo-")), console()
    try:
        if not stay:
            tour(folder, terminal.print)
            return
        with running_practice(folder, terminal.print):
            stopping = stop_requested()
            terminal.print("Still running; Ctrl-C stops it.")
            wait_until(stopping)
    except DemoError as error:
        console(stderr=True).print(f"The demo failed: {error}", style="red")
        raise typer.Exit(1) from error


def simulate(
    kind: Simulated,
    out: Annotated[Path, typer.Option(file_okay=False, metavar="DIR", help="Where the files go.")],
    count: Annotated[int, typer.Option(min=1)] = 1,
    seed: Annotated[int, typer.Option(min=1, help="Of the first file; the others count up from it.")] = 1,
) -> None:
    """Write simulated OCT volumes or fluorescence photos as DICOM, and print their true values."""
    from node.demo.samples import write_photo, write_volume

    for each in range(seed, seed + count):
        path = out / f"{kind}-{each}.dcm"
        if kind is Simulated.OCT:
            console().print(f"{path}: median distance {write_volume(path, each).truth} mm")
        else:
            console().print(f"{path}: BQI {write_photo(path, each).truth} %")
