"""Find studies in a PACS by C-FIND (PS3.4 C.4.1)."""

import re
from dataclasses import dataclass
from datetime import date

from pydicom import Dataset
from pynetdicom import build_context
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelFind as Find
from pynetdicom.status import QR_FIND_SERVICE_CLASS_STATUS, code_to_category

from dicom_io.elements import assign, text, whole_number
from dicom_io.errors import InputError, reading
from dicom_io.header import UTF_8, Patient, iso_date, patient_name, read_patient
from node.config.site_file import DicomDestination
from node.network.associations import PLAIN_SYNTAXES, Link, calling, peer_of

MAX_STUDIES = 5000

_UID = re.compile(r"[0-9.]{1,64}")
_RETURNED = ("PatientName", "IssuerOfPatientID", "StudyDescription", "NumberOfStudyRelatedInstances")


@dataclass(frozen=True)
class Study:
    uid: str
    patient: Patient
    patient_name: str
    day: str  # ISO 8601, or empty
    accession: str
    description: str
    instances: int | None


@dataclass(frozen=True)
class Query:
    patient_id: str = ""
    accession: str = ""
    study_uid: str = ""
    since: date | None = None
    until: date | None = None

    def __post_init__(self) -> None:
        if not any((self.patient_id, self.accession, self.study_uid, self.since, self.until)):
            raise InputError("Say which studies: give --patient, --accession, --study, --since or --until.")
        if self.study_uid and not _UID.fullmatch(self.study_uid):
            raise InputError("A study's UID has only digits and dots, and at most 64 of them.")
        if self.since and self.until and self.since > self.until:
            raise InputError("--since is after --until.")

    def identifier(self) -> Dataset:
        """DICOM cannot escape a wildcard. Each goes as "any one character", and `matches` does the rest."""
        days = "-".join(f"{day:%Y%m%d}" if day else "" for day in (self.since, self.until))
        identifier = assign(
            Dataset(),
            QueryRetrieveLevel="STUDY",
            PatientID=re.sub(r"[*\\]", "?", self.patient_id),
            AccessionNumber=re.sub(r"[*\\]", "?", self.accession),
            StudyInstanceUID=self.study_uid,
            StudyDate="" if days == "-" else days,
            **dict.fromkeys(_RETURNED),
        )
        if not (self.patient_id + self.accession).isascii():
            identifier.SpecificCharacterSet = UTF_8
        return identifier

    def matches(self, study: Study) -> bool:
        """A PACS may also ignore a key, or the case of its letters."""
        pairs = (
            (self.patient_id, study.patient.id),
            (self.accession, study.accession),
            (self.study_uid, study.uid),
        )
        return (
            all(wanted in ("", found) for wanted, found in pairs)
            and (self.since is None or self.since.isoformat() <= study.day)
            and (self.until is None or "" < study.day <= self.until.isoformat())
        )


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
            # Retrieving by an empty UID could bring the whole archive.
            if found and query.matches(study := _study(found)) and _UID.fullmatch(study.uid):
                studies[study.uid] = study
            if len(studies) > MAX_STUDIES:
                raise InputError(f"More than {MAX_STUDIES} studies match: choose fewer days.")
    return sorted(studies.values(), key=lambda study: (study.day, study.uid))


def require(link: Link, sop_class: str, service: str) -> None:
    if problem := link.problem():
        raise InputError(f"{problem} `gumline check` says more.")
    if not link.accepts(sop_class):
        raise InputError(f"The destination does not offer {service} to this node: allow that in the PACS.")


def _study(found: Dataset) -> Study:
    with reading("The PACS's answer"):
        return Study(
            text(found, "StudyInstanceUID"),
            read_patient(found),
            patient_name(found),
            iso_date(found, "StudyDate"),
            text(found, "AccessionNumber"),
            text(found, "StudyDescription"),
            whole_number(found, "NumberOfStudyRelatedInstances"),
        )
