"""Routing rules: which images, and so which results, a destination may have."""

from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from pydantic import BaseModel, ConfigDict, field_validator, model_validator
from pydicom import Dataset
from pydicom.datadict import dictionary_VR, keyword_for_tag, tag_for_keyword

Tags = Mapping[str, list[str] | None]  # each keyword's values; None if they cannot be read

_ROUTABLE_VRS = {"AE", "AS", "CS", "DA", "DT", "IS", "LO", "LT", "PN", "SH", "ST", "TM", "UI", "US"}
_LONGEST_VALUE_BYTES = 2**16


class Rule(BaseModel):
    """It matches an image when all that it gives matches."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sender: str | None = None
    tags: dict[str, str] = {}

    @field_validator("tags")
    @classmethod
    def _check_keywords(cls, tags: dict[str, str]) -> dict[str, str]:
        if unknown := [keyword for keyword in tags if not _is_routable(keyword)]:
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


def read_tags(source: Dataset) -> Tags:
    """All that a rule could name, so that rules can change after the file is gone."""
    tags: dict[str, list[str] | None] = {}
    for tag in list(source.keys()):
        if _is_routable(keyword := keyword_for_tag(tag)):
            tags[keyword] = None
            if getattr(source.get_item(tag, keep_deferred=True), "length", 0) <= _LONGEST_VALUE_BYTES:
                with suppress(Exception):  # a malformed value fails in any way, and spoils nothing else
                    element = source[tag]
                    values = element.value if element.VM > 1 else ["" if element.is_empty else element.value]
                    tags[keyword] = [str(value).strip() for value in values]
    return tags


def _is_routable(keyword: str) -> bool:
    tag = tag_for_keyword(keyword) if keyword else None
    return tag is not None and tag >= 0x00080000 and dictionary_VR(tag) in _ROUTABLE_VRS


def _fits(value: str, pattern: str) -> bool:
    """Only * and ? are special, as in DICOM."""
    return fnmatchcase(value.casefold(), pattern.strip().casefold().replace("[", "[[]"))
