"""`gumline analyze`."""

import warnings
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import MofNCompleteColumn, Progress

from dicom_io.errors import InputError
from node.base.child_process import ChildProcess
from node.base.console import console
from node.cli.options import read_config

if TYPE_CHECKING:
    from node.batch.run import AnalysedItem
    from node.config.profiles import SpacingMm

_STYLES = {"measured": "green", "not_measured": "yellow", "skipped": "dim", "error": "red"}


def analyze(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(exists=True, readable=False, metavar="PATH...", help="Files and folders.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, metavar="DIR", help="Where the results go.")],
    site_file: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="FILE", help="A site file, for its profiles.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this profile for every input.")
    ] = None,
    spacing: Annotated[
        str | None,
        typer.Option(metavar="DEPTH,A_LINE[,B_SCAN]", help="In mm, for OCT that states none."),
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Subject, date and tooth of files that are not DICOM.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="The same from file names, such as '{subject}_{date}_{tooth}'.")
    ] = None,
    numbering: Annotated[
        str | None, typer.Option(help="FDI, Universal or Triadan, where no column says.")
    ] = None,
    species: Annotated[str | None, typer.Option(help="Such as dog, where no column says.")] = None,
) -> None:
    """Analyse DICOM, JPEG, PNG, TIFF and .npy files, with no server."""
    child = ChildProcess(_load_libraries).wake()  # so that it starts while this process finds the inputs
    context.call_on_close(child.stop)

    from node.batch import listing, run
    from node.batch.discovery import discover
    from node.batch.manifest import Manifest
    from node.config.profiles import profiles_for_files
    from node.config.site_file import Config
    from node.config.time_zone import use_time_zone

    warnings.simplefilter("ignore")  # the DICOM libraries warn of every nonconforming value
    config = read_config(site_file) if site_file else Config()
    if config.time_zone:
        child.run(use_time_zone, config.time_zone)
    defaults = {name: value for name, value in (("numbering", numbering), ("species", species)) if value}
    own_files = [*filter(None, (site_file, manifest)), *(out / name for name in listing.FILE_NAMES)]
    items = discover(paths, profiles_for_files(config.profiles, profile), own_files, _spacing(spacing))
    if not items:
        raise InputError("There are no files to analyse in those folders.")
    described = Manifest(manifest, pattern, defaults, (item.source for item in items if not item.verdict))
    if described.ignored_columns:
        console().print(
            f"Not using the manifest's columns {', '.join(described.ignored_columns)}.", style="yellow"
        )
    out.mkdir(parents=True, exist_ok=True)

    terminal, entries = console(), []
    try:
        with Progress(
            *Progress.get_default_columns(), MofNCompleteColumn(), console=terminal, transient=True
        ) as bar:
            for number, item in enumerate(bar.track(items, description="Analysing"), start=1):
                entries.append(run.analyse_item(child, item, number, described, out))
                terminal.print(_line(entries[-1]), style=_STYLES[entries[-1].outcome.result.status])
            for visit in bar.track(run.group_visits(entries), description="Reporting"):
                run.report_visit(child, visit, config.mouth.named_teeth(), out)
    finally:
        listing.write_listings(entries, out)  # after Ctrl-C too, so that finished work is kept

    counts = Counter(entry.outcome.result.status for entry in entries)
    totals = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
    terminal.print(f"{totals}. See {out / listing.RESULTS_JSON}")
    raise typer.Exit(1 if "error" in counts else 0)


def _load_libraries() -> None:
    for name in ("node.batch.run", "torch"):
        import_module(name)


def _spacing(text: str | None) -> "SpacingMm | None":
    from node.config.profiles import SpacingMm

    if text is None:
        return None
    numbers = text.split(",")
    try:
        return SpacingMm.model_validate(
            dict(zip(list(SpacingMm.model_fields)[: len(numbers)], numbers, strict=True))
        )
    except ValueError as error:
        raise InputError("--spacing takes two or three lengths in mm, such as 0.0125,0.032,0.03.") from error


def _line(entry: "AnalysedItem") -> str:
    from dicom_io.writing.summary import format_value
    from node.results.record import ScanRecord

    result, source = entry.outcome.result, typer.format_filename(entry.item.source)
    if isinstance(result, ScanRecord) and not result.reason:
        return f"{source}: {result.label(result.measurements[0])}: {format_value(result.measurements[0])}"
    return f"{source}: {result.status.replace('_', ' ')}. {result.reason}"
