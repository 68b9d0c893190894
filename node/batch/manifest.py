"""What is known of files that have no header: from a manifest CSV, or from a declared file-name pattern."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path, PurePath, PureWindowsPath
from typing import get_args

from dateutil import parser

from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject
from node.base.csv_files import read_table
from pipelines.teeth import Numbering, Surface, Tooth, named_surface, parse_tooth

FIELDS = ("subject", "species", "date", "tooth", "numbering", "surface", "disclosed")
_COLUMNS = ("file", *FIELDS, "x", "y")

_OTHER_NAMES = {
    "filename": "file", "path": "file", "image": "file", "photo": "file",
    "subjectid": "subject", "patient": "subject", "patientid": "subject",
    "numberingsystem": "numbering", "toothnumber": "tooth",
}  # fmt: skip
_NUMBERINGS: dict[str, Numbering] = {name.lower(): name for name in get_args(Numbering)}
_SPECIES = {"canine": "dog", "feline": "cat", "person": "human", "homo sapiens": "human"}
_DISCLOSED: dict[str, str] = {
    **dict.fromkeys(("yes", "y", "true", "1"), "yes"), **dict.fromkeys(("no", "n", "false", "0"), "no"),
    "unknown": "unknown",
}  # fmt: skip
_BLANKS = ("n/a", "na", "-", "null", "none")

Cells = dict[str, str]


@dataclass(frozen=True)
class Description:
    subject: Subject
    disclosed: str | None
    tooth_at_px: tuple[int, int] | None = None  # (x, y)


class Manifest:
    """A manifest's cell outranks the pattern, which outranks `defaults`."""

    def __init__(
        self, table: Path | None, pattern: str | None, defaults: Cells, inputs: Iterable[Path]
    ) -> None:
        self._table, self._defaults = table, defaults
        self._pattern = _compile(pattern) if pattern else None
        self._rows: dict[str, list[Cells]] = defaultdict(list)
        rows, self.ignored_columns = _read_rows(table) if table else ([], [])
        for row in rows:
            self._rows[_parts(row["file"])[-1]].append(row)
        self._inputs_by_row = Counter(best[0]["file"] for path in inputs if (best := self._best_rows(path)))

    def describe(self, path: Path, *, is_dicom: bool = False) -> Description:
        """Of a DICOM file, only the dye and the point are taken: its header says the rest."""
        row = self._row(path)
        if is_dicom:
            cells = self._defaults | (row or {})
            return Description(Subject(), _disclosed(cells.get("disclosed")), _point_px(cells))
        if self._table and row is None:
            raise InputError(f"This file is not listed in {self._table.name}: add a row for it.")
        named = self._pattern.fullmatch(unicodedata.normalize("NFC", path.stem)) if self._pattern else None
        if self._pattern and not named:
            raise InputError("This file's name does not fit --pattern: rename it, or change the pattern.")
        cells = self._defaults | (named.groupdict() if named else {}) | (row or {})
        point_px = _point_px(cells) if "tooth" in cells else None
        return Description(_subject(cells), _disclosed(cells.get("disclosed")), point_px)

    def _row(self, path: Path) -> Cells | None:
        if not (best := self._best_rows(path)):
            return None
        if any(row != best[0] for row in best):
            raise InputError("The manifest has different rows for this file: keep one.")
        if self._inputs_by_row[best[0]["file"]] > 1:
            raise InputError(
                f"The manifest's '{best[0]['file']}' fits several files: give each one's folder."
            )
        return best[0]

    def _best_rows(self, path: Path) -> list[Cells]:
        """Those that fit with the most folders."""
        *folders, name = _parts(os.path.abspath(path))  # noqa: PTH100  # a link keeps its own name
        listed = [
            (row, _parts(row["file"])[:-1])
            for key in {name, PurePath(name).stem}
            for row in self._rows.get(key, ())
        ]
        # A full path from another machine must agree from the manifest's own folder down.
        home = _parts(os.path.abspath(self._table or ""))[:-1]  # noqa: PTH100
        below_home = folders[len(home) - 1 :] if tuple(folders[: len(home)]) == home else folders
        fitting = [
            (len(its), row) for row, its in listed if _ends_with(folders, its) or _ends_with(its, below_home)
        ]
        return [row for depth, row in fitting if depth == max(depth for depth, _ in fitting)]


def _parts(name: str) -> tuple[str, ...]:
    """Either slash, either case, and accents as macOS or Windows compose them."""
    path = PureWindowsPath(unicodedata.normalize("NFC", name).casefold())
    return tuple(part for part in path.parts if part not in (path.anchor, "..")) or ("",)


def _ends_with(parts: Sequence[str], ending: Sequence[str]) -> bool:
    return len(parts) >= len(ending) and list(parts[len(parts) - len(ending) :]) == list(ending)


def _compile(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"\{(\w*)\}", re.sub(r"\.(jpe?g|png|tiff?|npy)$", "", pattern, flags=re.IGNORECASE))
    names = [name for name in pieces[1::2] if name]
    if not set(names) <= set(FIELDS) or len(set(names)) < len(names):
        raise InputError(
            f"--pattern may use each of {', '.join(f'{{{name}}}' for name in FIELDS)} once, and {{}}."
        )
    shapes = {"date": r"\d{8}|\d{1,4}[-.]\d{1,2}[-.]\d{1,4}", "tooth": r"\d{1,3}|[A-Ta-t]"}
    expressions = (
        (f"(?P<{piece}>{shapes.get(piece, '.+?')})" if piece else ".+?") if index % 2 else re.escape(piece)
        for index, piece in enumerate(pieces)
    )
    return re.compile("".join(expressions))


def _read_rows(table: Path) -> tuple[list[Cells], list[str]]:
    """The rows, and the headings that mean nothing here."""
    lines = read_table(table)
    for index, line in enumerate(lines):  # title rows may come first
        columns = [_OTHER_NAMES.get(name := re.sub(r"[\W_]", "", cell.lower()), name) for cell in line]
        if "file" not in columns:
            continue
        known = [name for name in columns if name in _COLUMNS]
        if len(set(known)) < len(known):
            raise InputError(f"{table} has two columns with the same meaning: keep one.")
        if ragged := next((row for row in lines[index + 1 :] if any(row[len(columns) :])), None):
            raise InputError(f"{table}: the row that starts '{ragged[0]}' has more cells than the header.")
        rows = (
            {
                name: cell
                for name, cell in zip(columns, row, strict=False)
                if name in known and cell.lower() not in ("", *_BLANKS)
            }
            for row in lines[index + 1 :]
        )
        ignored = [
            heading for heading, name in zip(line, columns, strict=True) if heading and name not in known
        ]
        return [row for row in rows if "file" in row], ignored
    raise InputError(
        f"{table} needs a header row with a 'file' column, and any of: {', '.join(_COLUMNS[1:])}."
    )


def _subject(cells: Cells) -> Subject:
    subject_id = cells.get("subject", "")
    if len(subject_id) > 64 or "\\" in subject_id or not subject_id.isprintable():
        raise InputError("A subject's id must be one line of at most 64 characters, without a backslash.")
    species = cells.get("species", "").lower()
    species = _SPECIES.get(species, species)
    if not re.fullmatch(r"[\w ]{0,64}", species):
        raise InputError(f"The species {species!r} is unclear: write a word such as human or dog.")
    tooth = _tooth(cells["tooth"], cells.get("numbering", "")) if "tooth" in cells else None
    if tooth and (tooth.numbering == "Triadan") != (species not in ("", "human")):
        raise InputError(
            "Triadan is for animals, FDI and Universal for people: check the species and the numbering."
        )
    taken_on = _date(cells["date"]) if "date" in cells else None
    return Subject(
        subject_id, species=species, taken_on=taken_on, tooth=tooth, surface=_surface(cells.get("surface"))
    )


def _tooth(text: str, numbering: str) -> Tooth:
    if numbering.lower() not in _NUMBERINGS:
        raise InputError(
            f"Tooth '{text}' needs its numbering: give FDI, Universal or Triadan, in a column or --numbering."
        )
    try:
        return parse_tooth(text.removesuffix(".0"), _NUMBERINGS[numbering.lower()])  # a spreadsheet's number
    except ValueError as error:
        raise InputError(f"{error}: correct it.") from error


def _point_px(cells: Cells) -> tuple[int, int] | None:
    if "x" not in cells and "y" not in cells:
        return None
    x, y = (re.fullmatch(r"([0-9]{1,6})([.,][0-9]+)?", cells.get(axis, "")) for axis in "xy")
    # Viewers give fractions of a pixel, but "1,024" may as well be a thousand and more.
    if not x or not y or any(re.fullmatch(r"[1-9][.,][0-9]{3}", each[0]) for each in (x, y)):
        raise InputError("Give both x and y as whole pixels from the photo's top left corner, or neither.")
    return int(x[1]), int(y[1])


def _surface(text: str | None) -> Surface | None:
    if text and not named_surface(text):
        raise InputError(f"The surface '{text}' is neither buccal nor lingual: correct it.")
    return named_surface(text or "")


def _disclosed(text: str | None) -> str | None:
    if text and text.lower() not in _DISCLOSED:
        raise InputError(f"'{text}' does not say whether the plaque was disclosed: write yes, no or unknown.")
    return _DISCLOSED[text.lower()] if text else None


def _date(text: str) -> date:
    """Read day first and month first, with different stand-ins for missing parts: the two must agree."""
    year_first = bool(re.match(r"\d{4}", text))
    try:
        readings = {
            parser.parse(
                text, default=datetime.fromisoformat(stand_in), dayfirst=day_first and not year_first
            ).date()
            for day_first, stand_in in ((False, "2000-01-01"), (True, "2004-03-03"))
        }
    except (ValueError, OverflowError):
        readings = set()
    if len(readings) != 1 or not re.search(r"(?<!\d)(19|20)\d\d", text):
        raise InputError(f"The date '{text}' is unclear: write it as year-month-day, such as 2026-03-31.")
    return readings.pop()
