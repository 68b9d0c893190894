"""Reading and setting attributes by keyword."""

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
