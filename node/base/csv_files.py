"""CSV files as people save them, and as spreadsheets open them."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from dicom_io.errors import InputError

_DELIMITERS = ",;\t"
# Where commas are decimal marks, a spreadsheet starts a new cell at a semicolon.
_BEFORE_FORMULA = re.compile(r"(^|;)(?= *[-=+@\t\r])")
_ROWS_A_PIECE = 500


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
    with path.open("wb") as file:
        file.writelines(encode_table(header, rows))


def encode_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Piece by piece. The byte order mark makes Excel read UTF-8."""
    yield codecs.BOM_UTF8
    remaining = chain([header], rows)
    while some := list(islice(remaining, _ROWS_A_PIECE)):
        text = io.StringIO()
        csv.writer(text).writerows(
            [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in some
        )
        yield text.getvalue().encode(errors="backslashreplace")


@lru_cache(maxsize=1024)  # most cells repeat from row to row
def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running it."""
    return _BEFORE_FORMULA.sub(r"\1'", cell)
