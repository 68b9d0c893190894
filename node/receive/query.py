"""Find studies in a PACS by C-FIND (PS3.4 C.4.1)."""

from pynetdicom import build_context
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelFind as Find
from pynetdicom.status import QR_FIND_SERVICE_CLASS_STATUS, code_to_category

from dicom_io.errors import InputError
from dicom_io.messages.query import Query, Study, read_study
from node.config.site_file import DicomDestination
from node.network.associations import PLAIN_SYNTAXES, Link, calling, peer_of

MAX_STUDIES = 5000


def find_studies(own_title: str, pacs: DicomDestination, query: Query) -> list[Study]:
    """Oldest first."""
    studies: dict[str, Study] = {}
    with calling(own_title, peer_of(pacs), [build_context(Find, PLAIN_SYNTAXES)]) as link:
        require(link, Find, "C-FIND")
        for response, found in link.association.send_c_find(query.identifier(), Find):
            if (status := response.get("Status")) is None:
                raise InputError(f"{pacs.name} broke off the search: try again.")
            if code_to_category(status) not in ("Pending", "Success"):
                meaning = QR_FIND_SERVICE_CLASS_STATUS.get(status, ("", "unknown status"))[1]
                raise InputError(f"{pacs.name} refused the search with {status:04X} ({meaning}).")
            if found and query.matches(study := read_study(found)):
                studies[study.uid] = study
            if len(studies) > MAX_STUDIES:
                raise InputError(f"More than {MAX_STUDIES} studies match: choose fewer days.")
    return sorted(studies.values(), key=lambda study: (study.day, study.uid))


def require(link: Link, sop_class: str, service: str) -> None:
    if problem := link.problem():
        raise InputError(f"{problem} `gumline check` says more.")
    if not link.accepts(sop_class):
        raise InputError(f"The destination does not offer {service} to this node: allow that in the PACS.")
