"""The rows and the files, with the site file that says where they are."""

from dataclasses import dataclass

from node.config.site_file import Config
from node.store.database import Database
from node.store.files import Files


@dataclass(frozen=True)
class Store:
    config: Config
    database: Database
    files: Files
