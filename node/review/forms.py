"""What people type about a patient or a tooth."""

import re
from datetime import date, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from dicom_io.elements import plain_words
from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject
from pipelines.teeth import Numbering, Tooth, parse_tooth


def some_words(typed: str) -> str:
    """On one line, however it was pasted."""
    if words := " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", typed).split()):
        return words
    raise ValueError("it cannot be empty")


def check_numbering(tooth: Tooth | None, *, is_animal: bool) -> None:
    if tooth and (tooth.numbering == "Triadan") != is_animal:
        numbering = "an animal: give a Triadan" if is_animal else "a person: give an FDI or Universal"
        raise InputError(f"This patient is {numbering} number.")


def _has_been(day: date) -> date:
    if not date(1900, 1, 1) <= day <= datetime.now().astimezone().date():
        raise ValueError("give a day between 1900 and today")
    return day


def blank_is_none(value: Any) -> Any:
    return value or None


Words = Annotated[str, AfterValidator(plain_words)]
SomeWords = Annotated[Words, AfterValidator(some_words)]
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
        plain_words(f"{self.family_name} {self.given_name}")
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
