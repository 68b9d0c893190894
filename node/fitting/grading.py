"""Write and show how well BQI agrees with graders, and with itself on repeat photos."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import typer
from rich.table import Table

from dicom_io.errors import InputError
from node.base.console import console
from node.base.csv_files import read_table, write_table
from node.fitting.photos import photo_name
from node.fitting.scores import Scores
from pipelines.agreement import plot_bland_altman
from pipelines.plaque.fitting.evaluation import Agreement, compare, repeatability
from pipelines.plaque.measure.grades import GRADES

_ALL_GRADERS = "mean of graders"
_FEWEST_VIEWS = 5  # with fewer pairs, the true coefficient may well be three times the one found


@dataclass(frozen=True)
class Repeat:
    view: str  # shared by the photos that show the same thing, unchanged
    tooth: str | None  # the one in the middle of the photo, if its own BQI is to be compared too


def read_repeats(path: Path) -> dict[str, Repeat]:
    header, *rows = read_table(path) or [[]]
    columns = [cell.casefold() for cell in header]
    if not {"file", "view"} <= set(columns):
        raise InputError(f"{path} needs a header row: 'file', 'view' and, if wanted, 'tooth'.")
    repeats = {}
    for cells in (dict(zip(columns, row, strict=False)) for row in rows):
        if not cells.get("file") or not cells.get("view"):
            raise InputError(f"{path} has a row without a file or a view: give both.")
        if photo_name(cells["file"]) in repeats:
            raise InputError(f"{path} has two rows for '{cells['file']}': keep one.")
        repeats[photo_name(cells["file"])] = Repeat(cells["view"], cells.get("tooth") or None)
    return repeats


def write_repeatability(
    repeats: Mapping[str, Repeat], photo_bqis: Mapping[str, float], tooth_bqis: Mapping[str, float], out: Path
) -> None:
    """The keys are those of a profile's `repeatability` table."""
    by_view: dict[str, list[float]] = defaultdict(list)
    by_tooth: dict[Repeat, list[float]] = defaultdict(list)
    for name, repeat in repeats.items():
        if name in photo_bqis:
            by_view[repeat.view].append(photo_bqis[name])
        if name in tooth_bqis:
            by_tooth[repeat].append(tooth_bqis[name])
    found = {
        key: (subject, figures)
        for key, subject, groups in (
            ("bqi_points", "whole photos", by_view.values()),
            ("tooth_bqi_points", "single teeth", by_tooth.values()),
        )
        if (figures := repeatability(groups)) and figures.views >= _FEWEST_VIEWS
    }
    if not found:
        raise InputError(
            f"Fewer than {_FEWEST_VIEWS} views have two photos that could be measured: add more."
        )
    out.mkdir(parents=True, exist_ok=True)
    written = {key: asdict(figures) for key, (_, figures) in found.items()}
    (out / "repeatability.json").write_text(json.dumps(written, indent=2))
    typer.echo(f"# Wrote repeatability.json to {out}.")
    typer.echo("# Put these lines under this camera's [[profiles]] in the site file.")
    typer.echo("[profiles.repeatability]")
    for key, (subject, figures) in found.items():
        low, high = figures.interval_points
        typer.echo(
            f"{key} = {figures.coefficient_points}  # {subject}: {figures.photos} photos"
            f" of {figures.views} views; 95% interval {low} to {high}"
        )
    if by_tooth and "tooth_bqi_points" not in found:
        typer.echo(f"# No figure for single teeth: fewer than {_FEWEST_VIEWS} were measured twice.")


def write_evaluation(ours: dict[str, float], theirs: Scores, out: Path) -> None:
    rows = {name: {_ALL_GRADERS: fmean(row.values()), **row} for name, row in theirs.items()}
    graders = list(dict.fromkeys(grader for row in rows.values() for grader in row))
    pairs = {
        grader: [(bqi, rows[name][grader]) for name, bqi in ours.items() if grader in rows[name]]
        for grader in graders
    }
    agreements = {
        grader: compare(*zip(*each, strict=True)) for grader, each in pairs.items() if len(each) > 1
    }
    out.mkdir(parents=True, exist_ok=True)
    figures = {
        "scored": len(theirs),
        "measured": len(ours),
        "against": {grader: asdict(each) for grader, each in agreements.items()},
    }
    (out / "evaluation.json").write_text(json.dumps(figures, indent=2))
    table = ([name, ours.get(name), *map(row.get, graders)] for name, row in rows.items())
    write_table(out / "scores.csv", ["file", "bqi", *graders], table)
    plot_bland_altman(
        *zip(*pairs[_ALL_GRADERS], strict=True), title="BQI", unit="points", path=out / "bland-altman.png"
    )
    typer.echo(f"Measured {len(ours)} of {len(theirs)} scored photos.")
    _show(agreements)
    typer.echo(f"Wrote evaluation.json, scores.csv and bland-altman.png to {out}.")


def _show(agreements: dict[str, Agreement]) -> None:
    figures = Table("Against", "Photos", "Kappa", "ICC", "Error", "Bias", "95% limits")
    for grader, each in agreements.items():
        kappa, icc = (
            "–" if value is None else f"{value:.2f}" for value in (each.kappa, each.intraclass_correlation)
        )
        spread = each.bland_altman
        limits = f"{spread.lower_limit:+.1f} to {spread.upper_limit:+.1f}"
        figures.add_row(
            grader,
            str(each.photos),
            kappa,
            icc,
            f"{each.mean_absolute_error:.1f}",
            f"{spread.bias:+.1f}",
            limits,
        )
    confusion = Table("", *map(str, GRADES), title="Graders' grade (rows), ours (columns)")
    for grade, counts in zip(GRADES, agreements[_ALL_GRADERS].confusion, strict=True):
        confusion.add_row(str(grade), *map(str, counts))
    console().print(figures, confusion)
