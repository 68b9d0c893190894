"""The `gumline` command."""

import sys

import typer

from dicom_io.errors import InputError
from node.base.console import console
from node.cli import (
    analyze,
    deliveries,
    demo,
    export,
    fetch,
    operate,
    periodontal,
    plaque,
    serve,
    upkeep,
    users,
)

_FITTING = "Fitting it to a site's devices"

app = typer.Typer(
    help="Measures the gumline-to-bone distance in OCT, and plaque in fluorescence photos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, and so patient data
)

for command in (demo.demo, serve.init, serve.serve, serve.worker, analyze.analyze):
    app.command()(command)
for operation in (
    operate.check,
    operate.status,
    operate.retry,
    deliveries.dismiss,
    deliveries.resend,
    operate.send,
    fetch.fetch,
    export.export,
    upkeep.backup,
    upkeep.restore,
    upkeep.audit,
):
    app.command(rich_help_panel="Operating a node")(operation)
app.add_typer(users.app, name="users", rich_help_panel="Operating a node")
for fitting in (demo.simulate, periodontal.train):
    app.command(rich_help_panel=_FITTING)(fitting)
for verb, purpose in (
    ("calibrate", "Fit a device's calibration."),
    ("evaluate", "Compare results with reference labels."),
):
    group = typer.Typer(help=purpose, no_args_is_help=True)
    for name, module in (("periodontal", periodontal), ("plaque", plaque)):
        group.command(name)(getattr(module, verb))
    app.add_typer(group, name=verb, rich_help_panel=_FITTING)


def main() -> None:
    """A wrong call, or a machine that cannot do what is asked, gets one line and exit status 2."""
    try:
        app()
    except (InputError, OSError) as error:
        console(stderr=True).print(f"Error: {error}", style="red")
        sys.exit(2)
