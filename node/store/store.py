"""The rows and the files, with the site file that says where they are."""

from collections.abc import Callable
from dataclasses import dataclass, field

from node.config.site_file import Config
from node.store.database import Database
from node.store.files import Files


@dataclass
class Store:
    config: Config  # a reload replaces it, so read it afresh for each piece of work
    database: Database
    files: Files
    # Each checks a new site file and gives the step that applies it, so that a bad one changes nothing.
    reloaders: list[Callable[[Config], Callable[[], None]]] = field(default_factory=list)
