"""`gumline export`."""

import shlex
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.base.console import console
from node.cli.options import DEFAULT_SITE_FILE, Since, SiteFile, Until, open_store, read_config

if TYPE_CHECKING:
    from node.trials.exporting import Export

_DEFAULT_FOLDER = Path("export")


def export(
    site_file: SiteFile = DEFAULT_SITE_FILE,
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, metavar="DIR", help=f"For the tables. Default: {_DEFAULT_FOLDER}."),
    ] = None,
    since: Since = None,
    until: Until = None,
    pseudonyms: Annotated[
        bool, typer.Option("--pseudonyms", help="Stable pseudonyms, in place of names and ids.")
    ] = False,
    corrections: Annotated[
        Path | None,
        typer.Option(
            file_okay=False, metavar="DIR", help="Write corrected images for `train` and `calibrate` instead."
        ),
    ] = None,
) -> None:
    """Write values and plaque coverage as tidy CSV, or corrected images to learn from."""
    from node.store.audit import command_line_user
    from node.store.files import private_files
    from node.trials.exporting import Export
    from node.trials.reading import Days

    config = read_config(site_file)
    days = Days(since.date() if since else None, until.date() if until else None)
    with private_files(), closing(open_store(config).database) as database:
        wanted = Export(config, database, command_line_user(), days)
        if corrections:
            _write_corrections(wanted, corrections, site_file)
        if out or not corrections:
            _write_tables(wanted, out or _DEFAULT_FOLDER, with_pseudonyms=pseudonyms)


def _write_tables(wanted: "Export", folder: Path, *, with_pseudonyms: bool) -> None:
    from node.trials.exporting import TrialTable

    for table in TrialTable:
        pieces, partial = wanted.table(table, with_pseudonyms=with_pseudonyms), folder / f"{table}.partial"
        folder.mkdir(parents=True, exist_ok=True)
        try:  # half a table must not pass for a whole one
            with partial.open("wb") as file:
                file.writelines(pieces)
            partial.replace(folder / table)
        finally:
            partial.unlink(missing_ok=True)
        console().print(f"Wrote {folder / table}.")
    if not with_pseudonyms:
        console().print("They name patients. For tables that do not, add --pseudonyms.")


def _write_corrections(wanted: "Export", folder: Path, site_file: Path) -> None:
    from node.trials.corrections import Skipped, Written, export_corrections
    from pipelines.registry import PIPELINES

    counts: Counter[Written] = Counter()
    for outcome in export_corrections(wanted, folder):
        if isinstance(outcome, Skipped):
            console().print(f"Skipped result {outcome.result_id}: {outcome.reason}")
        else:
            counts[outcome] += 1
    for written, count in counts.items():
        call = PIPELINES[written.pipeline].fitting_command(written.folder, site_file, written.profile)
        console().print(f"Corrected results of {written.device!r}: {count}. To use them:")
        console().print(f"  gumline {shlex.join(map(str, call))}")
    if not counts:
        console().print("No result has corrections to learn from, so no images were written.")
