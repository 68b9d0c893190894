"""`gumline resend` and `dismiss`."""

from typing import Annotated

import typer

from dicom_io.errors import InputError
from node.base.console import console
from node.cli.options import DEFAULT_SITE_FILE, Since, SiteFile, Until, open_store, read_config


def resend(
    to: Annotated[str, typer.Option(metavar="NAME", help="A destination in the site file.")],
    site_file: SiteFile = DEFAULT_SITE_FILE,
    study: Annotated[str | None, typer.Option(metavar="UID", help="The study's UID.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="The patient's id, exactly.")] = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Send originals and standing results again, to a new destination too."""
    from node.store import audit, resending

    choice = resending.Choice(
        study, patient, since.date() if since else None, until.date() if until else None
    )
    counts = resending.resend(open_store(read_config(site_file)), audit.command_line_user(), to, choice)
    console().print("\n".join(f"{what}: {count}." for what, count in counts.items()))


def dismiss(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the audit trail.")],
    numbers: Annotated[
        list[int] | None,
        typer.Argument(metavar="[N]...", min=1, max=2**31 - 1, help="As `status` lists them."),
    ] = None,
    site_file: SiteFile = DEFAULT_SITE_FILE,
    destination: Annotated[str | None, typer.Option(metavar="NAME", help="All that are held for it.")] = None,
) -> None:
    """Give up on deliveries that are held or failing. `gumline resend` can still send them."""
    from node.store import audit, outbox
    from node.store.tables import Delivery

    if bool(numbers) == bool(destination) or not reason.strip():
        raise InputError("Give a reason, and either the deliveries' numbers or --destination.")
    store = open_store(read_config(site_file))
    which = (
        Delivery.id.in_(numbers) if numbers else outbox.held_for(str(destination), store.config.destinations)
    )
    with store.database.writing() as session:
        if not (count := outbox.dismiss(session, audit.command_line_user(), which, " ".join(reason.split()))):
            raise InputError("No such delivery is waiting: see `gumline status`.")
    console().print(f"Deliveries dismissed: {count}.")
