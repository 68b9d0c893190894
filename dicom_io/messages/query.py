"""A C-FIND for studies, and its answers (PS3.4 C.4.1)."""

import re
from dataclasses import dataclass
from datetime import date

from pydicom import Dataset

from dicom_io.elements import assign, text, whole_number
from dicom_io.errors import InputError, reading
from dicom_io.header import UTF_8, Patient, iso_date, patient_name, read_patient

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
            bool(_UID.fullmatch(study.uid))  # retrieving by an empty UID could bring the whole archive
            and all(wanted in ("", found) for wanted, found in pairs)
            and (self.since is None or self.since.isoformat() <= study.day)
            and (self.until is None or "" < study.day <= self.until.isoformat())
        )


def read_study(found: Dataset) -> Study:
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
