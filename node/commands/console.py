"""What the commands share: the site file option, and plain output."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

SiteFile = Annotated[Path, typer.Option("--config", "-c", help="The site file.", metavar="FILE")]
DEFAULT_SITE_FILE = Path("gumline.toml")


def console(*, stderr: bool = False) -> Console:
    """File names and reasons are users' text, so nothing in them is markup."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=stderr)
