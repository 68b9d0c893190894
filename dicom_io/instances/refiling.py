"""A copy of an instance under another patient, or under a new UID."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pydicom import Dataset, dcmread, dcmwrite

from dicom_io.codes import SPECIES
from dicom_io.elements import assign, text
from dicom_io.errors import reading
from dicom_io.header import UTF_8, is_animal, iso_date, read_codes, read_patient
from dicom_io.instances.wrapping import Subject, describe_patient
from dicom_io.uids import derive_uid

_PATIENT_GROUP = 0x0010
# They lead to the old patient's order, stay or earlier values.
_OF_THE_ORDER = (
    "IssuerOfAccessionNumberSequence", "RequestAttributesSequence", "ReferencedStudySequence",
    "ReferencedPatientSequence", "ReferencedPerformedProcedureStepSequence", "AdmissionID",
    "OriginalAttributesSequence",
)  # fmt: skip
STUDY_KEYWORDS = ("StudyTime", "StudyID", "AccessionNumber", "StudyDescription", "ReferringPhysicianName")
_FREE_TEXT_VRS = ("LT", "ST", "UT")


@dataclass(frozen=True)
class Study:
    """One that an image joins."""

    uid: str
    attributes: dict[str, str] = field(default_factory=dict)  # that its other images have


def refile(
    source: Path,
    target: Path,
    subject: Subject | None,
    nonce: str,
    study: Study | None = None,
    series_nonce: str = "",
) -> str:
    """Gives the copy's UID. With a `study` it is another person's; without, only their details are mended."""
    with reading("The instance"):
        dataset = dcmread(source)
        dataset.decode()
        dataset.SpecificCharacterSet = UTF_8
        if subject and study:
            _forget_patient(dataset)
            describe_patient(dataset, subject)
            join_study(dataset, study)
        elif subject:
            describe_patient(dataset, subject)
            dataset.PatientSex = ""  # it came with the wrong details
        if series_nonce:
            dataset.SeriesInstanceUID = derive_uid(
                "refiled", text(dataset, "SeriesInstanceUID"), series_nonce
            )
        dataset.SOPInstanceUID = derive_uid("refiled", text(dataset, "SOPInstanceUID"), nonce)
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
        dcmwrite(target, dataset, enforce_file_format=True)
        return str(dataset.SOPInstanceUID)


def join_study(dataset: Dataset, study: Study) -> None:
    if text(dataset, "StudyInstanceUID") != study.uid:
        for keyword in ("SeriesInstanceUID", "FrameOfReferenceUID"):
            if old := text(dataset, keyword):
                setattr(dataset, keyword, derive_uid("refiled", old, study.uid))
    assign(dataset, StudyInstanceUID=study.uid, **study.attributes)


def read_subject(source: Dataset) -> Subject:
    """The patient alone."""
    patient, born = read_patient(source), iso_date(source, "PatientBirthDate")
    family, *given = text(source, "PatientName").split("=")[0].split("^")[:3]
    name = f"{family}^{' '.join(filter(None, given))}".rstrip("^")
    codes = read_codes(source, "PatientSpeciesCodeSequence")
    coded = next((species for species, code in SPECIES.items() if code in codes), "animal")
    species = (text(source, "PatientSpeciesDescription").lower() or coded) if is_animal(source) else ""
    return Subject(
        patient.id, name, date.fromisoformat(born) if born else None, species, issuer=patient.issuer
    )


def _forget_patient(dataset: Dataset) -> None:
    """Devices repeat the patient in private attributes, and staff do so in comments."""
    words = set(
        re.findall(r"[^\W_]{3,}", f"{dataset.get('PatientName', '')} {text(dataset, 'PatientID')}".casefold())
    )
    dataset.remove_private_tags()
    for keyword in ("PrivateInformationCreatorUID", "PrivateInformation"):
        dataset.file_meta.pop(keyword, None)
    for element in dataset.iterall():
        is_free = element.VR in _FREE_TEXT_VRS or element.keyword.endswith("Description")
        if is_free and words & set(re.findall(r"[^\W_]+", str(element.value).casefold())):
            element.clear()
    for tag in [each.tag for each in dataset.group_dataset(_PATIENT_GROUP)]:
        del dataset[tag]
    for keyword in _OF_THE_ORDER:
        dataset.pop(keyword, None)
    assign(
        dataset, **dict.fromkeys(("PatientSex", "AccessionNumber", "StudyID", "ReferringPhysicianName"), "")
    )
