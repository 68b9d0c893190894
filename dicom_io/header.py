"""Whose image it is, and when and where it was taken: the part of a source that results carry."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timezone
from typing import Any

from pydicom import DataElement, Dataset
from pydicom.datadict import dictionary_VM
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, DT, TM

from dicom_io.codes import HUMAN, coded_tooth
from dicom_io.elements import text, whole_number
from pipelines.teeth import Surface, Tooth, named_surface

UTF_8 = "ISO_IR 192"

# Type 2: present, if only empty. highdicom refuses a source without them.
_ALWAYS = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex",
    "StudyID", "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName", "Modality",
)  # fmt: skip
_IF_PRESENT = (
    "SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID",
    "IssuerOfPatientID", "IssuerOfPatientIDQualifiersSequence", "IssuerOfAccessionNumberSequence",
    "PatientSpeciesDescription", "PatientSpeciesCodeSequence", "StudyDescription", "TimezoneOffsetFromUTC",
    "Manufacturer", "ManufacturerModelName", "DeviceSerialNumber", "SoftwareVersions",
    "Rows", "Columns", "NumberOfFrames",
    "LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod",
)  # fmt: skip
# Type 2C: required of an animal.
FOR_ANIMALS = (
    "PatientBreedDescription", "PatientBreedCodeSequence", "BreedRegistrationSequence",
    "ResponsiblePerson", "ResponsibleOrganization", "PatientSexNeutered",
)  # fmt: skip
_HUMAN_WORDS = {"", "human", "homo sapiens"}


@dataclass(frozen=True)
class Patient:
    """The issuer and the id together name a patient."""

    issuer: str
    id: str

    def __repr__(self) -> str:
        """Identifiers derive from this text, so it stays as it is, whatever the fields are called."""
        return f"Patient(issuer={self.issuer!r}, id={self.id!r})"


@dataclass(frozen=True)
class Header:
    """A source's header, cut down to what results need, and with its invalid values left empty."""

    patient: Patient
    study_uid: str
    acquired: str | None  # ISO 8601: a date, or a time with its offset
    tooth: Tooth | None
    surface: Surface | None
    animal: bool
    instance_number: int  # from 1
    attributes: dict[str, Any]  # DICOM JSON, and so Unicode whatever the source's character set

    def dataset(self) -> Dataset:
        """A new copy, to stand in for the source."""
        dataset = Dataset.from_json(self.attributes)
        dataset.SpecificCharacterSet = UTF_8
        return dataset


def read_patient(source: Dataset) -> Patient:
    qualifiers = source.get("IssuerOfPatientIDQualifiersSequence") or [Dataset()]
    issuer = text(source, "IssuerOfPatientID") or text(qualifiers[0], "UniversalEntityID")
    return Patient(issuer, text(source, "PatientID"))


def patient_name(source: Dataset) -> str:
    return readable_name(text(source, "PatientName"))


def readable_name(dicom_name: str) -> str:
    return " ".join(dicom_name.replace("=", " · ").replace("^", " ").split())


def iso_date(source: Dataset, keyword: str) -> str:
    """Empty if it is absent or invalid."""
    return day.isoformat() if (day := _valid_date(text(source, keyword))) else ""


def read_header(source: Dataset) -> Header:
    animal = is_animal(source)
    kept = Dataset()
    for keyword in (*_ALWAYS, *_IF_PRESENT, *(FOR_ANIMALS if animal else ())):
        if (element := _usable(source, keyword)) is not None:
            kept.add(element)
        elif keyword not in _IF_PRESENT:
            setattr(kept, keyword, None)
    kept.add_new("PatientSex", "CS", sex if (sex := text(source, "PatientSex")) in ("M", "F", "O") else "")
    for keyword in ("PatientBirthDate", "StudyDate"):
        kept.add_new(keyword, "DA", iso_date(source, keyword).replace("-", ""))
    kept.add_new("StudyTime", "TM", _valid_time(text(source, "StudyTime")))
    instance_number = max(1, whole_number(source, "InstanceNumber") or 1)
    return Header(
        read_patient(source),
        text(source, "StudyInstanceUID"),
        _acquired(source),
        _named_tooth(source),
        _named_surface(source),
        animal,
        instance_number,
        kept.to_json_dict(),
    )


def read_who_and_what(source: Dataset) -> tuple[object, ...]:
    """Whose image it is, and of what."""
    person = (
        text(source, "PatientName").casefold().rstrip("^="),
        _valid_date(text(source, "PatientBirthDate")),
    )
    return read_patient(source), *person, *read_site(source)


def read_site(source: Dataset) -> tuple[bool, Tooth | None, Surface | None]:
    """Whether it is of an animal, and its tooth and surface."""
    return is_animal(source), _named_tooth(source), _named_surface(source)


def read_codes(source: Dataset, keyword: str) -> list[Code]:
    """The codes under `keyword`, at the top level or in the shared Frame Anatomy."""
    groups = source.get("SharedFunctionalGroupsSequence") or []
    holders = [source, *(anatomy for group in groups for anatomy in group.get("FrameAnatomySequence") or [])]
    return [
        Code(text(item, "CodeValue"), text(item, "CodingSchemeDesignator"), text(item, "CodeMeaning"))
        for holder in holders
        for item in holder.get(keyword) or []
    ]


def time_zone(source: Dataset) -> timezone | None:
    """None stands for the node's own zone."""
    with suppress(ValueError):
        offset = datetime.strptime(text(source, "TimezoneOffsetFromUTC"), "%z").utcoffset()
        return None if offset is None else timezone(offset)
    return None


def _usable(source: Dataset, keyword: str) -> DataElement | None:
    """None if it is absent, empty or malformed: no measurement depends on these."""
    with suppress(KeyError, ValueError, TypeError):
        element = source[keyword]
        if element.VM > 1 and dictionary_VM(element.tag) == "1":  # a backslash split it
            element = DataElement(element.tag, element.VR, " ".join(map(str, element.value)))
        element.to_json_dict(None, 0)
        return None if element.is_empty else element
    return None


def is_animal(source: Dataset) -> bool:
    if species := read_codes(source, "PatientSpeciesCodeSequence"):
        return species[0] != HUMAN and species[0].meaning.lower() not in _HUMAN_WORDS
    return text(source, "PatientSpeciesDescription").lower() not in _HUMAN_WORDS


def _named_tooth(source: Dataset) -> Tooth | None:
    """With several teeth listed, nothing says which one a value belongs to."""
    teeth = {coded_tooth(code) for code in read_codes(source, "PrimaryAnatomicStructureSequence")}
    return teeth.pop() if len(teeth) == 1 else None


def _named_surface(source: Dataset) -> Surface | None:
    structures = source.get("PrimaryAnatomicStructureSequence") or []
    modifiers = [
        code for each in structures for code in read_codes(each, "PrimaryAnatomicStructureModifierSequence")
    ]
    return named_surface(" ".join(code.meaning for code in modifiers))


def _valid_date(value: str) -> date | None:
    with suppress(ValueError):
        return DA(value)
    return None


def _valid_time(value: str) -> str:
    value = value.replace(":", "")  # as ACR-NEMA wrote it
    with suppress(ValueError):
        TM(value)
        return value
    return ""


def _acquired(source: Dataset) -> str | None:
    stamps = [text(source, "AcquisitionDateTime")] + [
        text(source, f"{event}Date") + _valid_time(text(source, f"{event}Time"))
        for event in ("Acquisition", "Content", "Series", "Study")
        if text(source, f"{event}Date")
    ]
    for stamp in stamps:
        if day := _valid_date(stamp[:8]):
            with suppress(ValueError, OverflowError):
                if re.match(r"\d{10}", stamp):
                    moment = DT(stamp)
                    zone = moment.tzinfo or time_zone(source)
                    plain = datetime.combine(day, moment.time(), zone)
                    return (plain if zone else plain.astimezone()).isoformat(timespec="seconds")
            return day.isoformat()
    return None
