"""`gumline evaluate periodontal`."""

import json
from dataclasses import asdict
from pathlib import Path

import rich
import typer
from rich.table import Table

from dicom_io.labels import find_labelled_scans
from node.fitting.scans import ScanReader, input_errors
from pipelines.agreement import bland_altman, plot_bland_altman
from pipelines.periodontal.model import load_model
from pipelines.periodontal.training.evaluation import Scores, evaluate

_HEADINGS = {
    "labelled": ("Labelled B-scans", "{}"),
    "answered_share": ("Answered", "{:.0%}"),
    "mean_absolute_error_mm": ("Mean error", "{:.3f} mm"),
    "within_half_mm_share": ("Within 0.5 mm", "{:.0%}"),
    "answers_without_label": ("Answers with no label", "{}"),
}


def evaluate_folder(folder: Path, out: Path, weights: Path | None, reader: ScanReader) -> None:
    with input_errors():
        model = load_model(weights or reader.weights)
    scores = evaluate(reader.labelled(find_labelled_scans(folder)), model.networks)
    show_scores(scores, model.name)
    out.mkdir(parents=True, exist_ok=True)
    lines = {name: line.figures() for name, line in scores.lines.items()}
    for name, line in scores.lines.items():
        ours_mm, truth_mm = line.pairs_mm
        if len(ours_mm) > 1:
            lines[name] |= {
                f"{key}_mm": round(mm, 4) for key, mm in asdict(bland_altman(ours_mm, truth_mm)).items()
            }
            plot_bland_altman(ours_mm, truth_mm, title=name.capitalize(), unit="mm", path=out / f"{name}.png")
    (out / "evaluation.json").write_text(
        json.dumps({"model": model.name, "iou": scores.iou, **lines}, indent=2)
    )
    typer.echo(f"Wrote evaluation.json and the Bland-Altman plots to {out}.")


def show_scores(scores: Scores, title: str) -> None:
    overlaps = ", ".join(f"{tissue} {iou:.2f}" for tissue, iou in scores.iou.items() if iou is not None)
    table = Table(
        "", *(heading for heading, _ in _HEADINGS.values()), title=title, caption=f"IoU: {overlaps}"
    )
    for name, line in scores.lines.items():
        cells = (
            "–" if figure is None else _HEADINGS[key][1].format(figure)
            for key, figure in line.figures().items()
        )
        table.add_row(name.capitalize(), *cells)
    rich.print(table)
