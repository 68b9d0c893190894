"""Routing rules: which images, and so which results, a destination may have."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

Tags = Mapping[str, list[str] | None]  # each keyword's values; None if they cannot be read


class Rule(BaseModel):
    """It matches an image when all that it gives matches."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sender: str | None = None
    tags: dict[str, str] = {}

    @field_validator("tags")
    @classmethod
    def _check_keywords(cls, tags: dict[str, str]) -> dict[str, str]:
        from dicom_io.reading.tags import is_routable  # pydicom would double the time of `gumline status`

        if unknown := [keyword for keyword in tags if not is_routable(keyword)]:
            raise ValueError(f"'{unknown[0]}' is not the keyword of a DICOM text attribute, as Modality is")
        return tags

    @model_validator(mode="after")
    def _check(self) -> "Rule":
        if not self.sender and not self.tags:
            raise ValueError("give sender or tags")
        return self

    def fits_sender(self, sender: str) -> bool:
        return not self.sender or _fits(sender, self.sender)

    def matches(self, sender: str, tags: Tags | None, *, if_unreadable: bool) -> bool:
        if not self.fits_sender(sender):
            return False
        return all(
            if_unreadable
            if tags is None or (values := tags.get(keyword, [""])) is None
            else any(_fits(value, pattern) for value in values)
            for keyword, pattern in self.tags.items()
        )


def _fits(value: str, pattern: str) -> bool:
    """Only * and ? are special, as in DICOM."""
    return fnmatchcase(value.casefold(), pattern.strip().casefold().replace("[", "[[]"))
