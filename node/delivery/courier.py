"""Empty one destination's outbox."""

import json
import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydicom.uid import UID
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.header import Header
from dicom_io.instances.transcoding import transcode
from node.base.child_process import ChildProcess, StoppingError
from node.config.site_file import Config, Destination, FhirDestination, Pacs
from node.delivery import commitment
from node.delivery.dicom import open_sender
from node.delivery.ehr.auth import credentials
from node.delivery.ehr.client import DeliveryError, FhirClient
from node.delivery.ehr.patients import find_patient
from node.delivery.ehr.writing import write_bundle
from node.delivery.stow import open_web_sender
from node.network.associations import peer_of
from node.results.file_names import BUNDLE
from node.store.commitment.archives import commits
from node.store.commitment.asking import due_questions
from node.store.database import Database
from node.store.outbox import Failure, due_deliveries, settle, unsent_outputs
from node.store.revisions import headers_of
from node.store.tables import Delivery, DeliveryState

_BATCH = 32  # deliveries to an association: their classes and syntaxes must fit in 128 contexts

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Parcel:
    delivery_id: int
    files: Sequence[Path]
    headers: Sequence[Header] = ()  # for an EHR: each must confirm the patient. A withdrawal has none


_Send = Callable[[_Parcel], Failure | None]


class Courier:
    def __init__(self, config: Config, database: Database, transcoder: ChildProcess) -> None:
        self._config, self._database, self._transcoder = config, database, transcoder
        self._destinations = {each.name: each for each in config.destinations}
        self._committing = {each.name: each for each in config.destinations if commits(each)}
        self._credentials = {
            each.name: credentials(each) for each in config.destinations if each.kind == "fhir"
        }
        self._stopping = False

    def stop(self) -> None:
        self._stopping = True

    def empty_outbox(self, name: str) -> tuple[bool, Failure | None]:
        """Whether anything was sent, and the passing failure that ended it: the rest would fare the same."""
        has_sent = False
        while name in self._destinations and (parcels := self._parcels(self._destinations[name])):
            with closing(self._attempts(self._destinations[name], parcels)) as attempts:
                for parcel, failure in attempts:
                    with self._database.writing() as session:
                        settle(session, parcel.delivery_id, failure)
                    _log_attempt(name, parcel, failure)
                    if failure and failure.passing:
                        return has_sent, failure
                    has_sent |= failure is None
        return has_sent, None

    def ask_archive(self, name: str) -> None:
        while name in self._committing and not self._stopping:
            with self._database.reading() as session:
                if not due_questions(session, name, limit=1):
                    return
            commitment.ask(self._config, self._database, self._committing[name])

    def _parcels(self, destination: Destination) -> list[_Parcel]:
        if self._stopping:
            raise StoppingError
        with self._database.reading() as session:
            return [
                self._parcel(session, destination, each)
                for each in due_deliveries(session, destination, _BATCH)
            ]

    def _parcel(self, session: Session, destination: Destination, delivery: Delivery) -> _Parcel:
        root = self._config.data_dir
        if delivery.revision is None:
            assert delivery.input
            return _Parcel(delivery.id, [root / delivery.input.path])
        if destination.kind != "fhir":
            return _Parcel(delivery.id, [root / each.path for each in unsent_outputs(session, delivery)])
        return _Parcel(
            delivery.id, [root / delivery.revision.folder / BUNDLE], headers_of(session, delivery.revision)
        )

    def _attempts(
        self, destination: Destination, parcels: Sequence[_Parcel]
    ) -> Generator[tuple[_Parcel, Failure | None], None, None]:
        carrier = (
            self._to_ehr(destination) if destination.kind == "fhir" else self._to_pacs(destination, parcels)
        )
        with ExitStack() as stack:
            try:
                send = stack.enter_context(carrier)
            except InputError as error:  # a certificate's file
                yield parcels[0], Failure(str(error), passing=True)
                return
            for parcel in parcels:
                if self._stopping or not self._is_pending(parcel):
                    continue
                try:
                    failure = send(parcel)
                except DeliveryError as error:
                    failure = error.failure
                except StoppingError:
                    raise
                except Exception as error:  # a peer's answer can be anything; it must not stall the outbox
                    _log.debug("A delivery failed", exc_info=True)
                    failure = Failure(
                        f"The delivery failed unexpectedly ({type(error).__name__}: {error}).", passing=True
                    )
                yield parcel, failure

    def _is_pending(self, parcel: _Parcel) -> bool:
        """A newer revision may have cancelled it while the batch was under way."""
        with self._database.reading() as session:
            return session.get_one(Delivery, parcel.delivery_id).state is DeliveryState.PENDING

    @contextmanager
    def _to_pacs(self, pacs: Pacs, parcels: Sequence[_Parcel]) -> Iterator[_Send]:
        paths = [path for parcel in parcels for path in parcel.files]

        def in_child(source: Path, target: Path, syntax: UID) -> None:
            self._transcoder.run(transcode, source, target, syntax)

        with (
            open_sender(paths, self._config.dicom.ae_title, peer_of(pacs), in_child)
            if pacs.kind == "dicom"
            else open_web_sender(pacs, in_child)
        ) as sender:

            def send(parcel: _Parcel) -> Failure | None:
                # Every file is tried: a PACS that refuses segmentations still gets the summary.
                failures = [failure for path in parcel.files if (failure := sender.send(path))]
                return max(failures, key=lambda failure: failure.passing, default=None)

            yield send

    @contextmanager
    def _to_ehr(self, ehr: FhirDestination) -> Iterator[_Send]:
        with closing(FhirClient(str(ehr.url), self._credentials[ehr.name], ehr.tls)) as client:

            def send(parcel: _Parcel) -> None:
                patient = find_patient(client, ehr, parcel.headers) if parcel.headers else None
                write_bundle(client, ehr, json.loads(parcel.files[0].read_bytes()), patient)

            yield send


def _log_attempt(name: str, parcel: _Parcel, failure: Failure | None) -> None:
    """Without the reason, in which a server may quote the patient: `gumline status` shows it."""
    if failure is None:
        _log.info("Sent delivery %d to %s", parcel.delivery_id, name)
    else:
        outlook = "will be tried again" if failure.passing else "is held"
        _log.warning(
            "Delivery %d to %s failed, and %s: see `gumline status`", parcel.delivery_id, name, outlook
        )
