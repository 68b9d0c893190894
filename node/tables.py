"""CSV files as people save them, and as spreadsheets open them."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from dicom_io.errors import InputError

_DELIMITERS = ",;\t"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_table(path: Path) -> list[list[str]]:
    """The rows of a UTF-8 table split by commas, semicolons or tabs. Cells are trimmed; empty rows go."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        readings = [list(csv.reader(lines, delimiter=each, skipinitialspace=True)) for each in _DELIMITERS]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'.") from error
    except (OSError, csv.Error) as error:
        raise InputError(f"{path} cannot be read as a table: {error}.") from error
    # The delimiter is the one that splits most rows. In a tie, commas are decimal marks or part of the text.
    rows = max(reversed(readings), key=lambda rows: sum(len(row) > 1 for row in rows))
    trimmed = ([cell.strip() for cell in row] for row in rows)
    return [row for row in trimmed if any(row)]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The byte order mark makes Excel read UTF-8, and an apostrophe keeps it from running text."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
                for cell in row
            )
