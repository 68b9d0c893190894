"""Reading and setting attributes by keyword."""

import unicodedata
from contextlib import suppress

from pydicom import Dataset


def text(dataset: Dataset, keyword: str) -> str:
    return str(dataset.get(keyword) or "").strip()


def whole_number(dataset: Dataset, keyword: str) -> int | None:
    with suppress(ValueError, TypeError, OverflowError):
        return int(dataset.get(keyword))
    return None


def assign(dataset: Dataset, **values: object) -> Dataset:
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def plain_words(typed: str, most_bytes: int = 64) -> str:
    """What a person typed, fit for an LO, or for one part of a PN (PS3.5 table 6.2-1)."""
    words = " ".join(typed.split())
    if set(words) & set("\\^=") or any(unicodedata.category(each) in ("Cc", "Cs") for each in words):
        raise ValueError("leave out \\, ^, = and control characters")
    if len(words.encode()) > most_bytes:
        raise ValueError(
            f"shorten it to {most_bytes} bytes, of which a letter outside A–Z takes two or three"
        )
    return words
