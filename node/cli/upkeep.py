"""`gumline backup`, `restore` and `audit`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.base.console import console
from node.cli.options import DEFAULT_SITE_FILE, SiteFile, open_store, read_config

if TYPE_CHECKING:
    from node.store.tables import AuditEvent

_LISTED_EVENTS = 100


def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, metavar="DIR", help="A new or empty folder.")],
    site_file: SiteFile = DEFAULT_SITE_FILE,
) -> None:
    """Take a consistent copy of the records and files, while the node runs."""
    from node.store.files import private_files
    from node.upkeep.backups import back_up

    with private_files():
        missing = back_up(read_config(site_file), folder)
    for path in missing:
        console(stderr=True).print(f"The data folder lacks {path}, so the backup does too.")
    console().print(f"Backed up to {folder}. It holds patient data, but not the site file or its secrets.")
    raise typer.Exit(1 if missing else 0)


def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, metavar="DIR", help="A backup.")],
    site_file: SiteFile = DEFAULT_SITE_FILE,
) -> None:
    """Bring a backup back, to a node that is stopped and has no records."""
    from node.store.database import Database
    from node.store.files import data_folder
    from node.store.overview import read_overview
    from node.upkeep import backups

    config = read_config(site_file)
    with data_folder(config), closing(Database(config)) as database:
        backups.copy_back(folder, config)
        backups.prepare_records(config, database)
        newer, missing = (
            backups.unrecorded_originals(config, database),
            backups.missing_paths(config, database),
        )
        with database.reading() as session:
            held = read_overview(session, config).held_by_restore
    console().print(
        f"Restored. Deliveries held, because a newer revision may have gone since: {held}. "
        "`gumline status` lists them.\n"
        "What happened after the backup is not in the records: send those images again, repeat those "
        "reviews and changes to users, and issue new API tokens."
    )
    if newer:
        console().print("These images are not in the backup. Send them again with `gumline send --as`:")
        console().print("\n".join(map(str, newer)))
    if missing:
        console(stderr=True).print(
            "The records name these files, which neither the backup nor the data folder has. "
            "Copy them from another backup, or send the originals again:\n" + "\n".join(missing)
        )
        raise typer.Exit(1)


def audit(
    site_file: SiteFile = DEFAULT_SITE_FILE,
    actor: Annotated[str | None, typer.Option(metavar="NAME", help="A user, or a sender's title.")] = None,
    action: Annotated[str | None, typer.Option(metavar="WORD", help="As: received, sent.")] = None,
    subject: Annotated[str | None, typer.Option(metavar="TEXT", help="As: 'result 12'.")] = None,
    since: Annotated[datetime | None, typer.Option(metavar="DATE", help="From this local time.")] = None,
    until: Annotated[datetime | None, typer.Option(metavar="DATE", help="Before this local time.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help=f"The latest N. Default: {_LISTED_EVENTS}, or all.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(dir_okay=False, metavar="FILE", help="Write all here.")] = None,
) -> None:
    """List what was received, viewed, changed and sent, oldest first."""
    from sqlalchemy import select
    from sqlalchemy.orm import aliased

    from node.base.csv_files import write_table
    from node.store.audit import select_events
    from node.store.files import private_files
    from node.store.tables import AuditEvent

    first, last = (each.timestamp() if each else None for each in (since, until))
    newest = select_events(since=first, until=last, actor=actor, action=action, subject=subject)
    listed = aliased(AuditEvent, newest.limit(limit or (None if csv else _LISTED_EVENTS)).subquery())
    with open_store(read_config(site_file)).database.reading() as session:
        events = session.scalars(select(listed).order_by(listed.id), execution_options={"yield_per": 1000})
        if csv:
            with private_files():
                write_table(csv, ["time", "actor", "action", "subject", "detail"], _rows(events))
            return
        for row in _rows(events):  # a sender's text must not start a line of its own, or steer the terminal
            console().print("  ".join(cell if cell.isprintable() else repr(cell) for cell in row))


def _rows(events: Iterable["AuditEvent"]) -> Iterator[tuple[str, ...]]:
    for each in events:
        when = datetime.fromtimestamp(each.at, UTC).astimezone().isoformat(timespec="seconds")
        yield when, each.actor, each.action, each.subject, each.detail
