"""What the commands share. They import the rest when they run, so that `--help` is quick."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from node.config.site_file import Config
    from node.store.store import Store

SiteFile = Annotated[Path, typer.Option("--config", "-c", help="The site file.", metavar="FILE")]
DEFAULT_SITE_FILE = Path("gumline.toml")

_DAY = ["%Y-%m-%d"]
Since = Annotated[datetime | None, typer.Option(formats=_DAY, metavar="DATE", help="The first day.")]
Until = Annotated[datetime | None, typer.Option(formats=_DAY, metavar="DATE", help="The last day, included.")]


def read_config(site_file: Path) -> "Config":
    from node.config.site_file import load_config
    from node.config.time_zone import use_time_zone

    use_time_zone((config := load_config(site_file)).time_zone)
    return config


def open_store(config: "Config") -> "Store":
    """Of a node that has run, and may be running."""
    from node.store.database import open_existing
    from node.store.files import Files
    from node.store.store import Store

    return Store(config, open_existing(config), Files(config.data_dir, "command"))
