"""The job that takes a first look at an input."""

import logging

from dicom_io.errors import InputError
from dicom_io.reading.files import MAX_DECODED_BYTES
from node.base.child_process import ChildProcess
from node.results.inspection import inspect_instance, unreadable
from node.results.record import NoResult
from node.store import intake
from node.store.store import Store
from node.store.tables import Input, InputState

_log = logging.getLogger(__name__)


def admit(store: Store, reader: ChildProcess, input_id: int, set_aside_because: str | None = None) -> None:
    with store.database.reading() as session:
        received = session.get(Input, input_id)
    if received is None or received.state is not InputState.RECEIVED:
        return
    path = store.files.root / received.path
    decoded = store.files.decoded(received.path) if store.files.has_room(2 * MAX_DECODED_BYTES) else None
    try:
        if set_aside_because:
            raise InputError(set_aside_because)
        inspection = reader.run(inspect_instance, path, store.config.profiles, received.device_title, decoded)
    except InputError as error:
        inspection = unreadable(path, error)

    with store.database.writing() as session:
        received = session.get(Input, input_id)
        if received is None or received.state is not InputState.RECEIVED:  # another worker was quicker
            return
        is_resend = intake.is_resend(session, received, inspection, store.config)
        is_needed = is_resend and intake.replace_missing_file(session, received, inspection, store.files.root)
        if is_resend:
            session.delete(received)
        else:
            intake.admit(session, received, inspection, store.config)
    if is_resend or not received.result_id:
        store.files.discard_decoded(received.path)
    if is_needed:
        _log.warning("Input %d is a resend, and takes the place of a missing file", input_id)
    elif is_resend:
        path.unlink()
        _log.info("Input %d is a resend, and changes nothing", input_id)
    elif received.reason:
        _log.warning("Input %d is held: see `gumline status`", input_id)
    elif not received.result_id:
        _log.info("Input %d has pixels that are charted already", input_id)
    elif isinstance(inspection.route, NoResult):
        _log.info("Result %d: %s", received.result_id, inspection.route.status)
