"""`gumline check`, `status`, `retry` and `send`. They work beside a running node, and start no jobs."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dicom_io.errors import InputError
from node.base.console import console
from node.cli.options import DEFAULT_SITE_FILE, SiteFile, open_store, read_config

if TYPE_CHECKING:
    from node.store.overview import ListedInput, Overview


def check(site_file: SiteFile = DEFAULT_SITE_FILE) -> None:
    """Test the site file and each destination, and say how to mend what fails."""
    from node.cli.checks import check_site

    config, has_failed = read_config(site_file), False
    for each in check_site(config):
        style = "red" if each.problem else "yellow" if each.warning else "green"
        console().print(f"{each.subject}: {each.problem or each.warning or 'OK.'}", style=style)
        has_failed |= bool(each.problem)
    raise typer.Exit(int(has_failed))


def status(
    site_file: SiteFile = DEFAULT_SITE_FILE,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what the node has done, and what needs a person."""
    from node.store.overview import read_overview

    config = read_config(site_file)
    with open_store(config).database.reading() as session:
        overview = read_overview(session, config)
    console().print(
        json.dumps(asdict(overview), indent=1) if as_json else "\n".join(describe_overview(overview))
    )


def retry(
    site_file: SiteFile = DEFAULT_SITE_FILE,
    destination: Annotated[str | None, typer.Option(metavar="NAME", help="Only this destination.")] = None,
    input_id: Annotated[
        int | None,
        typer.Option("--input", metavar="N", help="Redo what has no number in this input's visit."),
    ] = None,
    restored: Annotated[
        bool, typer.Option("--restored", help="Send what a restore held: all, or that of --input's visit.")
    ] = False,
) -> None:
    """Try held and failing deliveries again now, or with --input an analysis."""
    from node.store import audit
    from node.store.intake import analyse_again
    from node.store.outbox import retry_deliveries
    from node.store.restored import release

    config = read_config(site_file)
    if destination and destination not in (each.name for each in config.destinations):
        raise InputError(f"{site_file} has no destination named '{destination}'.")
    if destination and (restored or input_id is not None):
        raise InputError("--destination goes with neither --input nor --restored.")
    with open_store(config).database.writing() as session:
        if restored:
            kind, count = "Deliveries", release(session, input_id)
        elif input_id is None:
            kind, count = "Deliveries", retry_deliveries(session, destination)
        else:
            kind, count = "Analyses", analyse_again(session, input_id)
        subject = f"input {input_id}" if input_id else f"destination {destination or '(all)'}"
        audit.add(session, audit.command_line_user(), "released" if restored else "retried", subject)
    console().print(f"{kind} to be tried again: {count}.")


def send(
    paths: Annotated[
        list[Path], typer.Argument(exists=True, dir_okay=False, metavar="FILE...", help="DICOM files.")
    ],
    site_file: SiteFile = DEFAULT_SITE_FILE,
    sender: Annotated[
        str | None,
        typer.Option("--as", metavar="AE_TITLE", help="Default: the first source that is no archive."),
    ] = None,
) -> None:
    """Push DICOM files to the node, as a scanner would."""
    from node.delivery.dicom import default_sender, push_to_node
    from node.receive.staging import hand_in

    config = read_config(site_file)
    sender = sender or default_sender(config)
    entries = [each for each in config.sources if each.ae_title == sender]
    if entries and all(each.is_bound for each in entries):  # the listener would refuse this machine
        failures = hand_in(open_store(config), paths, sender)
    else:
        failures = push_to_node(paths, config, sender)
    for path, failure in failures.items():
        console(stderr=True).print(f"{path}: {failure.reason}")
    console().print(f"Sent {len(paths) - len(failures)} of {len(paths)}.")
    raise typer.Exit(1 if failures else 0)


def describe_overview(overview: "Overview") -> list[str]:
    results = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in overview.results.items())
    lines = [
        f"Received: {overview.received}. In progress: {overview.in_progress}. Results: {results or 'none'}."
    ]
    lines += [_describe_processes(overview.processes), *_describe_signing(overview)]
    for name, outbox in overview.outboxes.items():
        uncommitted = f" Originals that it has not committed to: {outbox.uncommitted}."
        lines.append(
            f"To {name}: {outbox.sent} sent, {outbox.pending} pending, {outbox.awaiting_sign_off} "
            f"awaiting sign-off, {outbox.held} held.{uncommitted if outbox.uncommitted else ''}"
        )
        for reason, count in outbox.problems.items():
            numbers = " ".join(map(str, outbox.stuck_ids.get(reason, ())))
            lines.append(_printable(f"  {count} × {reason}{f' (deliveries {numbers})' if numbers else ''}"))
        if outbox.declined:
            lines.append(f"  It declines {', '.join(outbox.declined)}, so those are left out for it.")
        if outbox.left_out_originals:
            lines.append(
                f"  Originals left out: {outbox.left_out_originals}. They stay here, for `gumline resend`."
            )
    if overview.strays:
        lines.append(
            f"Originals without a record, in the data folder's strays/: {overview.strays}. "
            "Send them again with `gumline send --as`, then delete them."
        )
    for title, inputs in (
        ("Held inputs", overview.held_inputs),
        ("Results with a warning", overview.warned),
        ("Visits held by a restore (see `gumline retry --restored`)", overview.restored_visits),
        ("Latest without a number", overview.latest_unmeasured),
    ):
        lines += [f"{title}:"] if inputs else []
        for each in inputs:
            lines.append(
                _printable(f"  {_describe_input(each)}, {each.status.replace('_', ' ')}: {each.reason}")
            )
    return lines


def _printable(line: str) -> str:
    """A peer's words must not steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in line)


def _describe_processes(names: list[str]) -> str:
    from node.store.processes import RECEIVER, WORKER, role_of

    lacks = {
        frozenset(): "No process is running.",
        frozenset({RECEIVER}): "No worker is running.",
        frozenset({WORKER}): "No receiver is running.",
    }.get(frozenset(map(role_of, names)))
    running = f"Running: {', '.join(names)}." if names else None
    return " ".join(filter(None, (running, lacks)))


def _describe_signing(overview: "Overview") -> list[str]:
    if not overview.oldest_unsigned:
        return []
    nobody = "Nobody can sign: add a clinician with `gumline users`."
    return [
        f"Unsigned: {overview.unsigned}. Oldest: {_describe_input(overview.oldest_unsigned)}. "
        + (f"Clinicians who can sign: {overview.signers}." if overview.signers else nobody)
    ]


def _describe_input(listed: "ListedInput") -> str:
    when = datetime.fromtimestamp(listed.received_at, UTC).astimezone()
    others = f" and {listed.images - 1} more" if listed.images > 1 else ""
    return f"Input {listed.input_id}{others} from {listed.sender}, {when:%Y-%m-%d %H:%M}"
