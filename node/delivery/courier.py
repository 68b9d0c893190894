"""Empty one destination's outbox."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
from pydicom.uid import UID
from sqlalchemy.orm import joinedload

from dicom_io.errors import InputError
from dicom_io.instances.transcoding import transcode
from node.base.child_process import ChildProcess, StoppingError
from node.config.site_file import Destination, FhirDestination, Pacs
from node.delivery import commitment
from node.delivery.dicom import open_sender
from node.delivery.ehr.auth import credentials
from node.delivery.ehr.client import FhirClient
from node.delivery.ehr.filing import file_revision
from node.delivery.pacs import send_original, send_revision
from node.delivery.stow import open_web_sender
from node.network.associations import peer_of
from node.store.commitment.archives import commits
from node.store.commitment.asking import due_questions
from node.store.outbox import Failure, due_deliveries, settle
from node.store.store import Store
from node.store.tables import Delivery, DeliveryState

_BATCH = 32  # deliveries to an association: their classes and syntaxes must fit in 128 contexts

_log = logging.getLogger(__name__)

_Outcome = tuple[bool, Failure | None]  # whether the destination took anything, and why it did not take all
_Send = Callable[[Delivery], _Outcome]  # it settles the delivery


class Courier:
    def __init__(self, store: Store, transcoder: ChildProcess) -> None:
        self._store, self._transcoder = store, transcoder
        self._credentials: dict[str, httpx.Auth | None] = {}  # by an EHR's settings; each keeps its token
        self._stopping = False

    def stop(self) -> None:
        self._stopping = True

    def empty_outbox(self, name: str, *, only_untried: bool = False) -> _Outcome:
        """It ends at a passing failure in which nothing was taken: the rest would fare the same."""
        has_sent = False
        while (destination := self._destination(name)) and (due := self._due(destination, only_untried)):
            with closing(self._attempts(destination, due)) as attempts:
                for has_taken, failure in attempts:
                    has_sent |= has_taken
                    if failure and failure.passing and (failure.wait_seconds > 0 or not has_taken):
                        return has_sent, failure
        return has_sent, None

    def ask_archive(self, name: str) -> None:
        while (archive := self._destination(name)) and commits(archive) and not self._stopping:
            with self._store.database.reading() as session:
                if not due_questions(session, name, limit=1):
                    return
            commitment.ask(self._store.config, self._store.database, archive)

    def _destination(self, name: str) -> Destination | None:
        return next((each for each in self._store.config.destinations if each.name == name), None)

    def _due(self, destination: Destination, only_untried: bool) -> dict[int, list[str]]:
        """Each delivery's files."""
        if self._stopping:
            raise StoppingError
        with self._store.database.reading() as session:
            return {
                each.id: [
                    file.path for file in (each.revision.outputs if each.revision else [each.input]) if file
                ]
                for each in due_deliveries(session, destination, _BATCH, only_untried=only_untried)
            }

    def _attempts(
        self, destination: Destination, due: dict[int, list[str]]
    ) -> Generator[_Outcome, None, None]:
        paths = [self._store.files.root / path for files in due.values() for path in files]
        carrier = (
            self._to_ehr(destination) if destination.kind == "fhir" else self._to_pacs(destination, paths)
        )
        with ExitStack() as stack:
            try:
                send = stack.enter_context(carrier)
            except InputError as error:  # a certificate's file
                yield self._failed(next(iter(due)), str(error))
                return
            for delivery_id in due:
                with self._store.database.reading() as session:
                    delivery = session.get_one(Delivery, delivery_id, options=[joinedload(Delivery.input)])
                if self._stopping or delivery.state is not DeliveryState.PENDING:  # cancelled meanwhile
                    continue
                try:
                    outcome = send(delivery)
                except StoppingError:
                    raise
                except Exception as error:  # a peer's answer can be anything; it must not stall the outbox
                    _log.debug("A delivery failed", exc_info=True)
                    cause = f"{type(error).__name__}: {error}"
                    outcome = self._failed(delivery_id, f"The delivery failed unexpectedly ({cause}).")
                _log_attempt(delivery, outcome[1])
                yield outcome

    def _failed(self, delivery_id: int, reason: str) -> _Outcome:
        with self._store.database.writing() as session:
            settle(session, delivery_id, failure := Failure(reason, passing=True))
        return False, failure

    @contextmanager
    def _to_pacs(self, pacs: Pacs, paths: Sequence[Path]) -> Iterator[_Send]:
        def in_child(source: Path, target: Path, syntax: UID) -> None:
            self._transcoder.run(transcode, source, target, syntax)

        with (
            open_sender(paths, self._store.config.dicom.ae_title, peer_of(pacs), in_child)
            if pacs.kind == "dicom"
            else open_web_sender(pacs, in_child)
        ) as sender:

            def send(delivery: Delivery) -> _Outcome:
                if delivery.revision_id:
                    return send_revision(self._store, pacs, sender, delivery.id)
                return (failure := send_original(self._store, pacs, sender, delivery)) is None, failure

            yield send

    @contextmanager
    def _to_ehr(self, ehr: FhirDestination) -> Iterator[_Send]:
        auth = self._credentials.setdefault(repr(ehr), credentials(ehr))
        with closing(FhirClient(str(ehr.url), auth, ehr.tls)) as client:

            def send(delivery: Delivery) -> _Outcome:
                return (failure := file_revision(self._store, ehr, client, delivery.id)) is None, failure

            yield send


def _log_attempt(delivery: Delivery, failure: Failure | None) -> None:
    """Without the reason, in which a server may quote the patient: `gumline status` shows it."""
    if failure is None or failure.is_declined:
        _log.info(
            "%s delivery %d to %s", "Left out" if failure else "Sent", delivery.id, delivery.destination
        )
    else:
        outlook = "will be tried again" if failure.passing else "is held"
        _log.warning(
            "Delivery %d to %s failed, and %s: see `gumline status`",
            delivery.id,
            delivery.destination,
            outlook,
        )
