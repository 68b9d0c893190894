"""Arrays to DICOM instances, for files that are not DICOM and for simulated scans."""

import hashlib
from dataclasses import dataclass
from datetime import date

import numpy as np
from highdicom.sr import CodedConcept
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.tag import Tag
from pydicom.valuerep import DSfloat

from dicom_io.codes import MOUTH, SPECIES, private_code, tooth_code
from dicom_io.elements import assign
from dicom_io.header import FOR_ANIMALS, UTF_8, Patient
from dicom_io.identity import Identity
from dicom_io.uids import derive_uid
from pipelines.findings import Concept
from pipelines.images import Image, Photo, Volume
from pipelines.teeth import Surface, Tooth


@dataclass(frozen=True)
class Subject:
    """What is known of an image that has no header."""

    id: str = ""
    name: str = ""
    birth_date: date | None = None
    species: str = ""
    taken_on: date | None = None
    tooth: Tooth | None = None
    surface: Surface | None = None
    issuer: str = ""

    def __repr__(self) -> str:
        """Identifiers derive from this text, so it stays as it is, whatever the fields are called."""
        return (
            f"Subject(id={self.id!r}, name={self.name!r}, birth_date={self.birth_date!r},"
            f" species={self.species!r}, taken_on={self.taken_on!r}, tooth={self.tooth!r},"
            f" surface={self.surface!r}, issuer={self.issuer!r})"
        )

    @property
    def patient(self) -> Patient:
        return Patient(self.issuer, self.id)

    @property
    def identity(self) -> Identity:
        return Identity(self.name, str(self.birth_date or ""), species=self.species)


def wrap(image: Image, subject: Subject, *, manufacturer: str = "", instance_number: int = 1) -> Dataset:
    """The same pixels and subject give the same UIDs. A subject's images of one day share a study."""
    dataset = _photo(image) if isinstance(image, Photo) else _volume(image)
    pixels = hashlib.sha256(dataset.PixelData).hexdigest()
    spacing = image.spacing if isinstance(image, Volume) else None
    dataset.SOPInstanceUID = derive_uid("wrapped", subject, pixels, spacing)
    visit = _visit_of(subject) or dataset.SOPInstanceUID
    dataset.StudyInstanceUID = derive_uid("wrapped study", visit)
    dataset.SeriesInstanceUID = derive_uid(
        "wrapped series", visit if isinstance(image, Photo) else dataset.SOPInstanceUID
    )
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.preamble = bytes(128)
    assign(
        dataset,
        SpecificCharacterSet=UTF_8,
        Manufacturer=manufacturer,
        SeriesNumber=1,
        InstanceNumber=instance_number,
        ImageLaterality="U",
        AnatomicRegionSequence=[CodedConcept.from_code(MOUTH)],
        **dict.fromkeys(("PatientSex", "PatientOrientation", "StudyID", "StudyTime"), ""),
        **dict.fromkeys(("AccessionNumber", "ReferringPhysicianName"), ""),
    )
    _describe_subject(dataset, subject)
    return dataset


def study_of_the_day(subject: Subject) -> str | None:
    return derive_uid("wrapped study", visit) if (visit := _visit_of(subject)) else None


def _visit_of(subject: Subject) -> tuple[str, str, date] | None:
    return (subject.issuer, subject.id, subject.taken_on) if subject.id and subject.taken_on else None


def describe_patient(dataset: Dataset, subject: Subject) -> None:
    dataset.PatientID, dataset.PatientName = subject.id, subject.name
    dataset.PatientBirthDate = _dicom_date(subject.birth_date)
    if subject.issuer:
        dataset.IssuerOfPatientID = subject.issuer
    if subject.species not in ("", "human"):
        dataset.PatientSpeciesDescription = subject.species
        if subject.species in SPECIES:
            dataset.PatientSpeciesCodeSequence = [CodedConcept.from_code(SPECIES[subject.species])]
        assign(dataset, **dict.fromkeys(FOR_ANIMALS))


def _dicom_date(day: date | None) -> str:
    return day.isoformat().replace("-", "") if day else ""


def _describe_subject(dataset: Dataset, subject: Subject) -> None:
    describe_patient(dataset, subject)
    dataset.StudyDate = _dicom_date(subject.taken_on)
    if subject.tooth:
        tooth = CodedConcept.from_code(tooth_code(subject.tooth))
        if subject.surface:
            surface = private_code(Concept(subject.surface, f"{subject.surface.capitalize()} surface"))
            tooth.PrimaryAnatomicStructureModifierSequence = [CodedConcept.from_code(surface)]
        dataset.PrimaryAnatomicStructureSequence = [tooth]


def _new(sop_class: uid.UID, modality: str) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.Modality, dataset.ImageType = sop_class, modality, ["DERIVED", "SECONDARY"]
    return dataset


def _photo(photo: Photo) -> Dataset:
    dataset = _new(uid.VLPhotographicImageStorage, "XC")
    dataset.set_pixel_data(photo.rgb, "RGB", 8, generate_instance_uid=False)
    dataset.AcquisitionContextSequence, dataset.LossyImageCompression = [], ""
    return dataset


def _volume(volume: Volume) -> Dataset:
    """`volume.samples` are uint8 or uint16."""
    samples, spacing = volume.samples, volume.spacing
    by_bytes = (
        uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
        uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    )
    dataset = _new(by_bytes[samples.itemsize - 1], "OCT")
    frames = samples if len(samples) > 1 else samples[0]
    dataset.set_pixel_data(frames, "MONOCHROME2", 8 * samples.itemsize, generate_instance_uid=False)
    dataset.NumberOfFrames, dataset.ConversionType, dataset.BurnedInAnnotation = len(samples), "WSD", "NO"
    dataset.RescaleIntercept, dataset.RescaleSlope, dataset.RescaleType = 0, 1, "US"
    dataset.PresentationLUTShape = "IDENTITY"
    if spacing:
        dataset.PixelSpacing = [DSfloat(mm, auto_format=True) for mm in (spacing.depth_mm, spacing.a_line_mm)]
    if len(samples) > 1 and spacing and spacing.b_scan_mm:
        locations_mm = np.arange(len(samples)) * spacing.b_scan_mm
        dataset.SliceLocationVector = [DSfloat(mm, auto_format=True) for mm in locations_mm.tolist()]
        dataset.FrameIncrementPointer = Tag("SliceLocationVector")
    elif len(samples) > 1:
        dataset.PageNumberVector = list(range(1, len(samples) + 1))
        dataset.FrameIncrementPointer = Tag("PageNumberVector")
    return dataset
