"""What the receiver, the jobs and the pages of one process share."""

import threading
from dataclasses import dataclass, field
from typing import Any

from node.config.site_file import Config
from node.store.database import Database
from node.store.files import Files


@dataclass(frozen=True)
class Store:
    config: Config
    database: Database
    files: Files
    changed: threading.Event = field(default_factory=threading.Event)  # set it to wake the dispatcher
    transfers: dict[object, Any] = field(default_factory=dict)  # under way on either port
