"""C-STORE files over one association, and check every answer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import build_context
from pynetdicom.sop_class import StorageCommitmentPushModel, Verification
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from dicom_io.elements import text
from dicom_io.errors import InputError
from dicom_io.instances.transcoding import transcode
from dicom_io.kinds import RESULT_CLASSES
from dicom_io.reading.files import read_meta
from node.config.site_file import Config, DicomDestination
from node.network.associations import PLAIN_SYNTAXES, SILENCE_SECONDS, Link, Peer, calling, peer_of
from node.network.tls import own_listener_context
from node.store.commitment.archives import archives_of
from node.store.outbox import Failure

Transcode = Callable[[Path, Path, UID], None]  # from a file, to a file, in a syntax

_SLOWEST_BYTES_PER_SECOND = 2**19
# Processing failure, resource limitation and out of resources (PS3.7 C, PS3.4 B.2.3): these can pass.
# dcm4chee uses A771 to A779 for refusals that never do (its StoreService.java).
_PASSING_STATUSES = {0x0110, 0x0213, *range(0xA700, 0xA800)} - {*range(0xA771, 0xA77A)}
_PROCESSING_FAILURE, _ALREADY_STORED, _CLASS_NOT_SUPPORTED = 0x0110, 0x0111, 0x0122


class Sender:
    def __init__(self, call: Callable[[], Link], transcode: Transcode) -> None:
        self._call, self._transcode = call, transcode
        self._link, self._is_broken = call(), False

    def problem(self) -> Failure | None:
        """Why nothing can be sent. If one object broke the association, the rest get a new one."""
        if self._is_broken:
            self._link, self._is_broken = self._call(), False
        return Failure(problem, passing=True) if (problem := self._link.problem()) else None

    def send(self, path: Path) -> Failure | None:
        """Byte for byte where the peer takes the file's syntax, and uncompressed where it does not."""
        try:
            sop_class, syntax = class_and_syntax(path)
            if problem := self.problem():
                return problem
            accepted = [
                each.transfer_syntax[0]
                for each in self._link.association.accepted_contexts
                if each.abstract_syntax == sop_class
            ]
            if syntax in accepted:
                return self._store(path, sop_class)
            if not (plain := next((each for each in PLAIN_SYNTAXES if each in accepted), None)):
                return Failure(f"The destination does not accept {sop_class.name}.", False, is_declined=True)
            with transcoded(path, plain, self._transcode) as copy:
                return self._store(copy, sop_class)
        except InputError as error:
            return Failure(str(error), passing=False)

    def _store(self, path: Path, sop_class: UID) -> Failure | None:
        association = self._link.association
        # Both clocks run while the file is still on its way.
        allowed_seconds = SILENCE_SECONDS + path.stat().st_size / _SLOWEST_BYTES_PER_SECOND
        association.dimse_timeout = association.network_timeout = allowed_seconds
        try:
            answer = association.send_c_store(path)
        except RuntimeError:  # the association ended a moment ago
            answer = Dataset()
        except (ValueError, AttributeError) as error:  # an invalid UID
            return Failure(f"The instance cannot be sent: {error}", passing=False)
        if (status := answer.get("Status")) is None:
            association.abort()
            self._is_broken = True
            reason = f"The destination did not answer when it was sent {sop_class.name}."
            return Failure(reason, passing=True, may_be_its_own=True, may_have_arrived=True)
        if code_to_category(status) in ("Success", "Warning"):
            return None
        return status_failure(status, text(answer, "ErrorComment"))


def status_failure(status: int, comment: str = "") -> Failure | None:
    """None where the destination has it already."""
    if status == _ALREADY_STORED:
        return None
    is_passing = status in _PASSING_STATUSES
    meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "unknown status"))[1]
    is_own_code = status >> 8 == 0xA7 and not is_passing  # its range's meaning would mislead
    said = f"The destination answered {status:04X} ({'refused' if is_own_code else meaning}). {comment}"
    return Failure(
        said.strip(),
        is_passing,
        may_be_its_own=status == _PROCESSING_FAILURE,
        is_declined=status == _CLASS_NOT_SUPPORTED,
        status=status,
    )


@contextmanager
def open_sender(paths: Sequence[Path], own_title: str, peer: Peer, transcode: Transcode) -> Iterator[Sender]:
    """Propose each class in its files' own syntaxes, and in the two plain ones."""
    contexts = {}
    for path in paths:
        with suppress(InputError, ValueError):  # `send` reports it
            sop_class, syntax = class_and_syntax(path)
            contexts[sop_class, syntax] = build_context(sop_class, syntax)
    plain = [
        build_context(sop_class, PLAIN_SYNTAXES) for sop_class in {sop_class for sop_class, _ in contexts}
    ]
    proposed = [*contexts.values(), *plain] or [build_context(Verification)]
    with ExitStack() as links:
        yield Sender(lambda: links.enter_context(calling(own_title, peer, proposed)), transcode)


def probe(own_title: str, pacs: DicomDestination) -> Failure | None:
    """Whether a PACS would take each kind of result, and a commitment request. Nothing is sent."""
    classes = [each for each, kind in RESULT_CLASSES.items() if kind not in pacs.omit]
    asked = [Verification, *classes, *([StorageCommitmentPushModel] if pacs.commitment else [])]
    with calling(own_title, peer_of(pacs), [build_context(each, PLAIN_SYNTAXES) for each in asked]) as link:
        if problem := link.problem():
            return Failure(problem, passing=True)
        if pacs.commitment and not link.accepts(StorageCommitmentPushModel):
            return Failure("The destination does not accept Storage Commitment.", passing=False)
        declined = [each.name for each in classes if not link.accepts(each)]
    reason = f"The destination does not accept {', '.join(declined)}."
    return Failure(reason, False, is_declined=len(declined) < len(classes)) if declined else None


def default_sender(config: Config) -> str:
    """Never an archive: what comes under its title is not sent there, and yet counts as kept there."""
    archives = {each.ae_title for each in archives_of(config)}
    sources = sorted(config.sources, key=lambda each: each.token is not None)
    if title := next((each.ae_title for each in sources if each.ae_title not in archives), None):
        return title
    raise InputError("The site file lists no [[sources]] to send as, other than archives: add one.")


def push_to_node(paths: Sequence[Path], config: Config, sender: str | None = None) -> dict[Path, Failure]:
    """Send files as a scanner would, and give those that failed."""
    sender, node = sender or default_sender(config), config.dicom
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(node.host, node.host)
    peer = Peer(
        node.ae_title,
        host,
        node.port,
        make_context=partial(own_listener_context, node.tls) if node.tls else None,
    )
    with open_sender(paths, sender, peer, transcode) as link:
        return {path: failure for path in paths if (failure := link.send(path))}


@contextmanager
def transcoded(path: Path, syntax: UID, transcode: Transcode) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        transcode(path, Path(folder, "plain.dcm"), syntax)
        yield Path(folder, "plain.dcm")


def class_and_syntax(path: Path) -> tuple[UID, UID]:
    meta = read_meta(path)
    return meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID
