"""Write and show how well BQI agrees with graders."""

import json
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import typer
from rich.table import Table

from node.commands.console import console
from node.fitting.scores import Scores
from node.tables import write_table
from pipelines.agreement import plot_bland_altman
from pipelines.plaque.evaluation import Agreement, compare
from pipelines.plaque.grades import GRADES

_ALL_GRADERS = "mean of graders"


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
