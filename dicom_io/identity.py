"""The one rule for whether two sets of details are of one person: in images, in forms and in an EHR."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from pydicom import Dataset

from dicom_io.codes import SPECIES
from dicom_io.elements import assign, text
from dicom_io.header import Header, iso_date, readable_name
from dicom_io.names import differ_by_a_slip, names_agree

_KEYWORDS = ("PatientName", "PatientBirthDate", "PatientSex", "PatientSpeciesDescription")


class Match(StrEnum):
    SAME = "same"
    RESPELLED = "respelled"  # or one says more than the other
    UNCONFIRMED = "unconfirmed"  # nothing conflicts, and neither a name nor a birth date confirms
    CONFLICT = "conflict"


@dataclass(frozen=True)
class Identity:
    """What is unknown is empty."""

    name: str = ""  # as DICOM writes it
    birth_date: str = ""  # ISO 8601. An EHR may give only a year or a month
    sex: str = ""  # M or F
    species: str = ""

    def __str__(self) -> str:
        born = f"born {self.birth_date}" if self.birth_date else "no birth date"
        return ", ".join(filter(None, (readable_name(self.name) or "No name", born, self.sex, self.species)))

    def match(self, other: Self) -> Match:
        if self.conflicts(other):
            return Match.CONFLICT
        if True not in self._agreements(other).values():
            return Match.UNCONFIRMED
        return Match.SAME if self == other else Match.RESPELLED

    def confirms(self, other: Self) -> bool:
        return self.match(other) in (Match.SAME, Match.RESPELLED)

    def conflicts(self, other: Self) -> list[str]:
        """Records of one person may differ in sex, so that counts only where the rest leaves doubt."""
        agreements = self._agreements(other)
        if {self.sex, other.sex} == {"M", "F"} and not all(agreements.values()):
            agreements["sex"] = False
        if self.species != other.species and {self.species, other.species} <= set(SPECIES):
            agreements["species"] = False
        return [fact for fact, agrees in agreements.items() if agrees is False]

    def may_be_mended_to(self, other: Self) -> bool:
        """A new name needs the birth date to vouch for it, unless it only mends a slip of the keys."""
        born, named = self._agreements(other).values()
        return (
            named is not False or born is True or (born is None and differ_by_a_slip(self.name, other.name))
        )

    def completed_by(self, other: Self) -> Self:
        """With whatever more the other says, so that "J Smith" cannot later be both John and Jane."""
        if self.conflicts(other):
            return self
        is_fuller = _whole_words(other.name) > _whole_words(self.name)
        return replace(
            self,
            name=other.name if is_fuller else self.name,
            birth_date=self.birth_date or other.birth_date,
            sex=self.sex or other.sex,
            species=self.species or other.species,
        )

    def write_to(self, dataset: Dataset) -> Dataset:
        return assign(dataset, PatientName=self.name, PatientBirthDate=self.birth_date.replace("-", ""))

    def is_in(self, header: Header) -> bool:
        stated = read_identity(header.dataset())
        return (stated.name, stated.birth_date) == (self.name, self.birth_date)

    def put_in(self, header: Header) -> Header:
        return replace(header, attributes=header.attributes | self.write_to(Dataset()).to_json_dict())

    def _agreements(self, other: Self) -> dict[str, bool | None]:
        """None where it cannot be told. A year or a month alone can conflict, but confirms nothing."""
        shorter, longer = sorted((self.birth_date, other.birth_date), key=len)
        born = longer.startswith(shorter) and (len(shorter) == len("2000-01-01") or None)
        return {"birth date": born, "name": names_agree(self.name, other.name)}


def read_identity(source: Dataset) -> Identity:
    sex = text(source, "PatientSex")
    return Identity(
        text(source, "PatientName").rstrip("^="),
        iso_date(source, "PatientBirthDate"),
        sex if sex in ("M", "F") else "",
        text(source, "PatientSpeciesDescription").lower(),
    )


def identity_in_tags(tags: Mapping[str, list[str] | None]) -> Identity:
    return read_identity(
        assign(Dataset(), **{each: values[0] for each in _KEYWORDS if (values := tags.get(each))})
    )


def _whole_words(name: str) -> tuple[int, int]:
    words = readable_name(name.split("=")[0]).replace(".", " ").split()
    return sum(len(each) > 1 for each in words), len(words)
