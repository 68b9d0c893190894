"""Graders' plaque scores, from a CSV."""

import re
from pathlib import Path
from typing import Literal

from dicom_io.errors import InputError
from node.base.csv_files import read_table
from node.fitting.photos import photo_name
from pipelines.plaque.measure.grades import GRADES, percent_of_grade

Scores = dict[str, dict[str, float]]  # by photo, then by grader
_SCORE = re.compile(r"(\d+(?:[.,]\d*)?|[.,]\d+)\s*%?")
_NO_SCORE = ("", "-", "na", "n/a", "#n/a", "null")


def read_scores(path: Path) -> Scores:
    rows = read_table(path)
    start = next((index for index, row in enumerate(rows) if "file" in map(str.casefold, row)), None)
    if start is None:
        raise InputError(f"{path} needs a header row: 'file', then each grader's name.")
    header = rows[start]
    first = [cell.casefold() for cell in header].index("file")
    graders = header[first + 1 :]
    if len(set(filter(None, graders))) < len(list(filter(None, graders))):
        raise InputError(f"{path} names a grader twice: give each one column.")
    scores: Scores = {}
    for file, *cells in (row[first:] or [""] for row in rows[start + 1 :]):
        given = {index: cell for index, cell in enumerate(cells) if cell.casefold() not in _NO_SCORE}
        if any(index >= len(graders) or not graders[index] for index in given):
            raise InputError(f"{path}: the row of '{file}' has a score under no grader's name.")
        if photo_name(file) in scores:
            raise InputError(f"{path} has two rows for '{file}': keep one.")
        if given:
            scores[photo_name(file)] = {
                graders[index]: _score(cell, file, path) for index, cell in given.items()
            }
    if not scores:
        raise InputError(f"{path} holds no scores: put each grader's column to the right of 'file'.")
    return scores


def _score(cell: str, file: str, path: Path) -> float:
    if not (number := _SCORE.fullmatch(cell)) or (score := float(number[1].replace(",", "."))) > 100:
        raise InputError(f"{path}: '{cell}', in the row of '{file}', must be a number from 0 to 100.")
    return score


def in_percent(scores: Scores, unit: Literal["percent", "grade"] | None, path: Path) -> Scores:
    values = {value for row in scores.values() for value in row.values()}
    if not unit and max(values) <= GRADES[-1]:
        raise InputError(
            f"No score in {path} is over 8: say what they are, with --unit percent or --unit grade."
        )
    if unit != "grade":
        return scores
    if others := values - set(GRADES):
        raise InputError(f"{path} holds {min(others):g}, but a grade is a whole number from 1 to 8.")
    return {
        name: {grader: percent_of_grade(grade) for grader, grade in row.items()}
        for name, row in scores.items()
    }
