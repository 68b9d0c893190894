"""An instance's text attributes, by keyword, for routing rules and for questions that need no file."""

from collections.abc import Mapping
from contextlib import suppress

from pydicom import Dataset
from pydicom.datadict import dictionary_VR, keyword_for_tag, tag_for_keyword

from dicom_io.elements import assign
from dicom_io.kinds import Kind, kind_of

_ROUTABLE_VRS = {"AE", "AS", "CS", "DA", "DT", "IS", "LO", "LT", "PN", "SH", "ST", "TM", "UI", "US"}
_LONGEST_VALUE_BYTES = 2**16


def read_tags(source: Dataset) -> dict[str, list[str] | None]:
    """All that a rule could name, so that rules can change after the file is gone."""
    tags: dict[str, list[str] | None] = {}
    for tag in list(source.keys()):
        if is_routable(keyword := keyword_for_tag(tag)):
            tags[keyword] = None
            if getattr(source.get_item(tag, keep_deferred=True), "length", 0) <= _LONGEST_VALUE_BYTES:
                with suppress(Exception):  # a malformed value fails in any way, and spoils nothing else
                    element = source[tag]
                    values = element.value if element.VM > 1 else ["" if element.is_empty else element.value]
                    tags[keyword] = [str(value).strip() for value in values]
    return tags


def is_colour_photo(tags: Mapping[str, list[str] | None]) -> bool:
    deciding = ("SOPClassUID", "Manufacturer", "Modality", "PhotometricInterpretation", "NumberOfFrames")
    with suppress(ValueError, OverflowError):  # a malformed number of frames
        stand_in = assign(Dataset(), **{each: values[0] for each in deciding if (values := tags.get(each))})
        return kind_of(stand_in, declared_oct=False) is Kind.PHOTO
    return False


def is_routable(keyword: str) -> bool:
    tag = tag_for_keyword(keyword) if keyword else None
    return tag is not None and tag >= 0x00080000 and dictionary_VR(tag) in _ROUTABLE_VRS
