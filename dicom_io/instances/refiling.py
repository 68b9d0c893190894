"""A copy of an instance under another patient, or under a new UID."""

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


def refile(
    source: Path, target: Path, subject: Subject, nonce: str, is_in_wrong_study: bool = False
) -> tuple[str, bool]:
    """Gives the copy's UID, and whether it is in a new study, as it is under another patient."""
    with reading("The instance"):
        dataset = dcmread(source)
        dataset.decode()
        dataset.SpecificCharacterSet = UTF_8
        if is_other := is_in_wrong_study or read_subject(dataset) != subject:
            _forget_patient(dataset)
            describe_patient(dataset, subject)
            for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
                if old := text(dataset, keyword):
                    setattr(dataset, keyword, derive_uid("refiled", old, subject))
        dataset.SOPInstanceUID = derive_uid("refiled", text(dataset, "SOPInstanceUID"), nonce)
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
        dcmwrite(target, dataset, enforce_file_format=True)
        return dataset.SOPInstanceUID, is_other


def read_subject(source: Dataset) -> Subject:
    """The patient alone."""
    patient, born = read_patient(source), iso_date(source, "PatientBirthDate")
    name = "^".join(text(source, "PatientName").split("=")[0].split("^")[:2]).rstrip("^")
    codes = read_codes(source, "PatientSpeciesCodeSequence")
    coded = next((species for species, code in SPECIES.items() if code in codes), "animal")
    species = (text(source, "PatientSpeciesDescription").lower() or coded) if is_animal(source) else ""
    return Subject(
        patient.id, name, date.fromisoformat(born) if born else None, species, issuer=patient.issuer
    )


def _forget_patient(dataset: Dataset) -> None:
    for tag in [each.tag for each in dataset.group_dataset(_PATIENT_GROUP)]:
        del dataset[tag]
    for keyword in _OF_THE_ORDER:
        dataset.pop(keyword, None)
    assign(
        dataset, **dict.fromkeys(("PatientSex", "AccessionNumber", "StudyID", "ReferringPhysicianName"), "")
    )
