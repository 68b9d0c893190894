"""C-STORE files over one association, and check every answer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom.filereader import read_file_meta_info
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import Association, _config, build_context, evt
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import Verification
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from dicom_io.errors import InputError, reading
from dicom_io.kinds import RESULT_CLASSES
from dicom_io.transcoding import transcode
from node.associations import SILENCE_SECONDS, new_entity, tune_socket
from node.records.outbox import Failure
from node.settings import DicomDestination, Site

Transcode = Callable[[Path, Path, UID], None]  # from a file, to a file, in a syntax

_PLAIN_SYNTAXES = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]
_MAX_CONTEXTS = 128  # PS3.8 9.3.2.2
_SLOWEST_BYTES_PER_SECOND = 2**19
# Processing failure, resource limitation and out of resources (PS3.7 C, PS3.4 B.2.3): these can pass.
_PASSING_STATUSES = {0x0110, 0x0213, *range(0xA700, 0xA800)}


class Sender:
    def __init__(self, association: Association, transcode: Transcode) -> None:
        self._association, self._transcode = association, transcode

    def send(self, path: Path) -> Failure | None:
        """Byte for byte where the peer takes the file's syntax, and uncompressed where it does not."""
        try:
            sop_class, syntax = _class_and_syntax(path)
            if failure := _unreachable(self._association):
                return failure
            accepted = [
                each.transfer_syntax[0]
                for each in self._association.accepted_contexts
                if each.abstract_syntax == sop_class
            ]
            if syntax in accepted:
                return self._store(path)
            if not (plain := next((each for each in _PLAIN_SYNTAXES if each in accepted), None)):
                return Failure(f"The destination does not accept {sop_class.name}.", passing=False)
            with TemporaryDirectory() as folder:
                self._transcode(path, Path(folder, "plain.dcm"), plain)
                return self._store(Path(folder, "plain.dcm"))
        except InputError as error:
            return Failure(str(error), passing=False)

    def _store(self, path: Path) -> Failure | None:
        # Both clocks run while the file is still on its way.
        allowed_seconds = SILENCE_SECONDS + path.stat().st_size / _SLOWEST_BYTES_PER_SECOND
        self._association.dimse_timeout = self._association.network_timeout = allowed_seconds
        try:
            status = self._association.send_c_store(path).get("Status")
        except RuntimeError:  # the association ended a moment ago
            status = None
        except (ValueError, AttributeError) as error:  # an invalid UID
            return Failure(f"The instance cannot be sent: {error}", passing=False)
        if status is None:
            return Failure("The destination did not answer.", passing=True)
        if code_to_category(status) in ("Success", "Warning"):
            return None
        meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "unknown status"))[1]
        return Failure(
            f"The destination answered {status:04X} ({meaning}).", passing=status in _PASSING_STATUSES
        )


@contextmanager
def open_sender(
    paths: Sequence[Path], *, calling: str, called: str, host: str, port: int, transcode: Transcode
) -> Iterator[Sender]:
    """Propose each class in its files' own syntaxes, and in the two plain ones."""
    _config.STORE_SEND_CHUNKED_DATASET = True  # sends the file's bytes, without parsing them
    pairs = set()
    for path in paths:
        with suppress(InputError):  # `send` reports it
            pairs.add(_class_and_syntax(path))
    contexts = [build_context(sop_class, syntax) for sop_class, syntax in pairs]
    contexts += [
        build_context(sop_class, _PLAIN_SYNTAXES) for sop_class in {sop_class for sop_class, _ in pairs}
    ]
    association = _associate(contexts, calling, called, host, port)
    try:
        yield Sender(association, transcode)
    finally:
        association.release()


def probe(calling: str, pacs: DicomDestination) -> Failure | None:
    """Whether a PACS would take each kind of result. Nothing is sent."""
    contexts = [build_context(sop_class, _PLAIN_SYNTAXES) for sop_class in RESULT_CLASSES]
    association = _associate(contexts, calling, pacs.ae_title, pacs.host, pacs.port)
    failure = _unreachable(association)
    refused = ", ".join(each.abstract_syntax.name for each in association.rejected_contexts)
    association.release()
    return failure or (
        Failure(f"The destination does not accept {refused}.", passing=False) if refused else None
    )


def push_to_node(paths: Sequence[Path], site: Site, sender: str | None = None) -> dict[Path, Failure]:
    """Send files as a scanner would, and give those that failed."""
    if not sender and not site.sources:
        raise InputError("The site file lists no [[sources]] to send as.")
    calling, node = sender or site.sources[0].ae_title, site.dicom
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(node.host, node.host)
    with open_sender(
        paths, calling=calling, called=node.ae_title, host=host, port=node.port, transcode=transcode
    ) as link:
        return {path: failure for path in paths if (failure := link.send(path))}


def _associate(
    contexts: list[PresentationContext], calling: str, called: str, host: str, port: int
) -> Association:
    entity, proposed = new_entity(calling), contexts[:_MAX_CONTEXTS] or [build_context(Verification)]
    try:
        return entity.associate(host, port, proposed, called, evt_handlers=[(evt.EVT_CONN_OPEN, tune_socket)])
    except (OSError, UnicodeError):  # the host's name did not resolve
        return Association(entity, "requestor")


def _unreachable(association: Association) -> Failure | None:
    if association.is_rejected:
        reason = association.acceptor.primitive.reason_str
        return Failure(f"The destination rejected the association: {reason}.", passing=True)
    if association.is_established or (association.rejected_contexts and not association.accepted_contexts):
        return None
    return Failure("The destination cannot be reached, or broke the connection.", passing=True)


def _class_and_syntax(path: Path) -> tuple[UID, UID]:
    with reading("The file"):
        meta = read_file_meta_info(path)
        return meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID
