"""Take a changed site file into use while the node runs."""

import logging
from operator import attrgetter
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from dicom_io.errors import InputError
from node.config.profiles import check_files
from node.config.site_file import Config, load_config
from node.network.tls import client_context
from node.store import audit
from node.store.queue import Job, enqueue
from node.store.store import Store

_FIXED_KEYS = (
    "data_dir", "database", "log_format", "time_zone",
    "dicom.host", "dicom.port", "dicom.ae_title", "web.host", "web.port",
)  # fmt: skip

_log = logging.getLogger(__name__)


def reload_config(store: Store, site_file: Path) -> None:
    """All of it or none. Work that is under way finishes as it began."""
    try:
        config = load_config(site_file)
        _check(store.config, config)
        steps = [prepare(config) for prepare in store.reloaders]
    except InputError as error:
        _log.error("The site file was not reloaded, and nothing has changed. %s", str(error))
        return
    for step in steps:
        step()
    store.config = config
    _log.info("Reloaded the site file")
    try:
        with store.database.writing() as session:
            audit.add(session, audit.NODE, "reloaded", "node")
            for destination in config.destinations:  # its address may have been mended
                enqueue(session, Job.END_PAUSE, destination.name)
    except SQLAlchemyError:
        _log.exception("The reload could not be recorded")


def _check(old: Config, new: Config) -> None:
    changed = [key for key in _FIXED_KEYS if attrgetter(key)(old) != attrgetter(key)(new)]
    changed += [
        key for key in ("dicom.tls", "web.tls") if bool(attrgetter(key)(old)) != bool(attrgetter(key)(new))
    ]
    if changed:
        raise InputError(f"A change to {', '.join(changed)} needs a restart.")
    if old.sources and not new.sources:
        raise InputError("It lists no [[sources]], so the node would accept nothing.")
    check_files(new.profiles)
    for tls in filter(None, (*(each.tls for each in new.sources), *(each.tls for each in new.destinations))):
        client_context(tls)
