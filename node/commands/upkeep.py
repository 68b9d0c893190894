"""`gumline backup`, `restore` and `audit`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.commands.console import DEFAULT_SITE_FILE, SiteFile, console

if TYPE_CHECKING:
    from node.records.tables import AuditEvent

_LISTED_EVENTS = 100


def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, metavar="DIR", help="A new or empty folder.")],
    config: SiteFile = DEFAULT_SITE_FILE,
) -> None:
    """Take a consistent copy of the records and files, while the node runs."""
    from node.service.backups import back_up
    from node.service.storage import private_files
    from node.settings import load_site

    with private_files():
        missing = back_up(load_site(config), folder)
    for path in missing:
        console(stderr=True).print(f"The data folder lacks {path}, so the backup does too.")
    console().print(f"Backed up to {folder}. It holds patient data, but not the site file or its secrets.")
    raise typer.Exit(1 if missing else 0)


def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, metavar="DIR", help="A backup.")],
    config: SiteFile = DEFAULT_SITE_FILE,
) -> None:
    """Bring a backup back, to a node that is stopped and has no records."""
    from node.records.database import Database
    from node.records.overview import read_overview
    from node.service import backups
    from node.service.storage import data_folder
    from node.settings import load_site

    site = load_site(config)
    with data_folder(site), closing(Database(site)) as database:
        backups.copy_back(folder, site)
        backups.prepare_records(site, database)
        newer, missing = backups.unrecorded_originals(site, database), backups.missing_paths(site, database)
        with database.reading() as session:
            held = read_overview(session, site).held_by_restore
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
    config: SiteFile = DEFAULT_SITE_FILE,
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
    from node.records.audit import matching_events
    from node.records.database import open_existing
    from node.service.storage import private_files
    from node.settings import load_site
    from node.tables import write_table

    with open_existing(load_site(config)).reading() as session:
        events = matching_events(
            session,
            {"actor": actor, "action": action, "subject": subject},
            since=since.timestamp() if since else None,
            until=until.timestamp() if until else None,
            limit=limit or (None if csv else _LISTED_EVENTS),
        )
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
