"""What the receiver, the jobs and the pages of one process share."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from node.records.database import Database
from node.service.storage import Storage
from node.settings import Site

if TYPE_CHECKING:
    from node.service.transfers import Transfers


@dataclass(frozen=True)
class Parts:
    site: Site
    database: Database
    storage: Storage
    changed: threading.Event = field(default_factory=threading.Event)  # set it to wake the dispatcher
    transfers: "Transfers" = field(default_factory=dict)  # under way on either port
