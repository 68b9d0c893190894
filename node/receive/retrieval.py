"""Bring a study from a PACS by C-GET or C-MOVE (PS3.4 C.4.2, C.4.3).

Either way the PACS is its sender, so its originals are not sent back there.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, uid
from pynetdicom import StoragePresentationContexts, build_context, build_role, evt
from pynetdicom.events import Event
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelGet as Get
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelMove as Move
from pynetdicom.status import QR_MOVE_SERVICE_CLASS_STATUS

from dicom_io.elements import assign
from dicom_io.errors import InputError
from dicom_io.kinds import OCT_CLASSES, PHOTO_CLASSES, RESULT_CLASSES
from node.config.site_file import Config, DicomDestination
from node.network.associations import MAX_CONTEXTS, PLAIN_SYNTAXES, Link, calling, peer_of, receive_to_disk
from node.receive.query import require
from node.receive.staging import keep_together, staging_folder
from node.receive.transfers import OUT_OF_RESOURCES, SUCCESS
from node.store.store import Store

# A PACS need not report on a move until it is done, and may first have to read from slow storage.
_PATIENCE_SECONDS = 1800
_WARNING = 0xB000  # the only one: PS3.4 C.4.2.1.5
# Each has a context to itself, so that the PACS need not convert an image, or lose detail in doing so.
_COMPRESSED_SYNTAXES = (
    uid.JPEGBaseline8Bit,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.RLELossless,
)


@dataclass(frozen=True)
class Retrieved:
    instances: int
    problem: str | None


def get_study(store: Store, pacs: DicomDestination, study_uid: str) -> Retrieved:
    """Straight into the data folder, where the node finds it, now or when it next runs."""
    sop_uids: dict[Path, str] = {}

    def on_store(event: Event) -> int:
        if not store.files.has_room():
            return OUT_OF_RESOURCES
        staged = event.dataset_path.rename(event.dataset_path.with_name(str(len(sop_uids))))
        sop_uids[staged] = str(event.request.AffectedSOPInstanceUID)
        return SUCCESS

    files = _storage_contexts()[: MAX_CONTEXTS - 1]
    contexts = [build_context(Get, PLAIN_SYNTAXES), *files]
    roles = [build_role(each, scp_role=True) for each in {context.abstract_syntax for context in files}]
    handlers = {evt.EVT_C_STORE: on_store}
    own_title = store.config.dicom.ae_title
    with _arriving_in(store.config):
        with calling(own_title, peer_of(pacs), contexts, roles=roles, handlers=handlers) as link:
            _prepare(link, Get, "C-GET")
            problem = _outcome(link.association.send_c_get(_identifier(study_uid), Get), sop_uids).problem
        keep_together(store, sop_uids, pacs.ae_title)
    return Retrieved(len(sop_uids), problem and f"{problem} --move takes every class and syntax.")


def move_study(config: Config, pacs: DicomDestination, study_uid: str) -> Retrieved:
    """The PACS sends it to the running node."""
    if not any(each.ae_title == pacs.ae_title and not each.token for each in config.sources):
        raise InputError(f"For C-MOVE, list {pacs.ae_title} in [[sources]] too, and reload the node.")
    with calling(config.dicom.ae_title, peer_of(pacs), [build_context(Move, PLAIN_SYNTAXES)]) as link:
        _prepare(link, Move, "C-MOVE")
        outcome = _outcome(link.association.send_c_move(_identifier(study_uid), config.dicom.ae_title, Move))
    advice = f"Check that the node is running, and that the PACS knows {config.dicom.ae_title}'s address."
    return Retrieved(outcome.instances, outcome.problem and f"{outcome.problem} {advice}")


def offers_get(config: Config, pacs: DicomDestination) -> bool:
    with calling(config.dicom.ae_title, peer_of(pacs), [build_context(Get, PLAIN_SYNTAXES)]) as link:
        return link.accepts(Get)


def _prepare(link: Link, sop_class: str, service: str) -> None:
    require(link, sop_class, service)
    link.association.dimse_timeout = _PATIENCE_SECONDS


def _identifier(study_uid: str) -> Dataset:
    return assign(Dataset(), QueryRetrieveLevel="STUDY", StudyInstanceUID=study_uid)


def _outcome(responses: Iterable[tuple[Dataset, Dataset | None]], got: Sized = ()) -> Retrieved:
    """A C-GET's own count of what it `got` outranks the PACS's."""
    counts: dict[str, int] = {}  # the last response need not repeat them
    status = None
    for response, _ in responses:
        status = response.get("Status")
        for kind in ("Completed", "Warning", "Failed"):
            counts[kind] = response.get(f"NumberOf{kind}Suboperations") or counts.get(kind, 0)
    arrived, problem = len(got) or counts["Completed"] + counts["Warning"], None
    if status is None:
        problem = "The PACS broke off."
    elif counts["Failed"]:
        problem = f"Instances that the PACS could not send: {counts['Failed']}."
    elif status not in (SUCCESS, _WARNING):
        meaning = QR_MOVE_SERVICE_CLASS_STATUS.get(status, ("", "unknown status"))[1]
        problem = f"The PACS answered {status:04X} ({meaning})."
    elif not arrived:
        problem = "The PACS lists the study, and sent none of it."
    return Retrieved(arrived, problem)


def _storage_contexts() -> list[PresentationContext]:
    """More than an association can hold, so the classes that the node analyses come first."""
    analysed = dict.fromkeys((*OCT_CLASSES, *PHOTO_CLASSES))
    common = sorted((each.abstract_syntax for each in StoragePresentationContexts), key=_is_no_image)
    return [
        *(build_context(each, syntax) for each in analysed for syntax in _COMPRESSED_SYNTAXES),
        *(
            build_context(each, PLAIN_SYNTAXES)
            for each in dict.fromkeys((*analysed, *RESULT_CLASSES, *common))
        ),
    ]


def _is_no_image(sop_class: uid.UID) -> bool:
    return "Image" not in sop_class.name


@contextmanager
def _arriving_in(config: Config) -> Iterator[None]:
    receive_to_disk()
    with staging_folder(config.data_dir) as folder:
        before, tempfile.tempdir = tempfile.tempdir, str(folder)
        try:
            yield
        finally:
            tempfile.tempdir = before
