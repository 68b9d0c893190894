"""The option that most commands share."""

from pathlib import Path
from typing import Annotated

import typer

SiteFile = Annotated[Path, typer.Option("--config", "-c", help="The site file.", metavar="FILE")]
DEFAULT_SITE_FILE = Path("gumline.toml")
