"""What people type about a patient or a tooth."""

from datetime import date, datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    model_validator,
)

from dicom_io.wrapping import Subject
from pipelines.teeth import Numbering, Tooth, parse_tooth

_VALUE_BYTES = 64  # of a DICOM LO or PN (PS3.5 table 6.2-1)


def _fit_for_dicom(words: str) -> str:
    words = " ".join(words.split())
    if not words.isprintable() or set(words) & set("\\^=") or len(words.encode()) > _VALUE_BYTES:
        raise ValueError("give up to 64 letters, without \\, ^ or =")
    return words


def _has_been(day: date) -> date:
    if not date(1900, 1, 1) <= day <= datetime.now().astimezone().date():
        raise ValueError("give a day between 1900 and today")
    return day


def blank_is_none(value: Any) -> Any:
    return value or None


Words = Annotated[str, AfterValidator(_fit_for_dicom)]
SomeWords = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_fit_for_dicom)
]
Day = Annotated[date, AfterValidator(_has_been)]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class PatientForm(Form):
    id: SomeWords
    issuer: Words = ""
    family_name: SomeWords
    given_name: Words = ""
    birth_date: Annotated[Day | None, BeforeValidator(blank_is_none)] = None
    species: Words = ""  # empty for a person

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.subject().name.encode()) > _VALUE_BYTES:
            raise ValueError("the whole name may have up to 64 letters")
        return self

    def subject(self) -> Subject:
        name, species = f"{self.family_name}^{self.given_name}".rstrip("^"), self.species.lower()
        return Subject(
            self.id, name, self.birth_date, "" if species == "human" else species, issuer=self.issuer
        )


class ToothForm(Form):
    numbering: Numbering
    number: int | str

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.tooth()
        return self

    def tooth(self) -> Tooth:
        return parse_tooth(str(self.number), self.numbering)
