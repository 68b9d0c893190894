"""`gumline evaluate periodontal`."""

import json
from dataclasses import asdict
from pathlib import Path

import rich
import typer
from rich.table import Table

from dicom_io.errors import InputError
from dicom_io.reading.labels import find_labelled_scans
from node.fitting.scans import ScanReader, input_errors
from pipelines.agreement import bland_altman, plot_bland_altman
from pipelines.findings import Findings
from pipelines.images import Context
from pipelines.periodontal.measure.repeatability import repeatability
from pipelines.periodontal.measures import BONE_LEVEL, DISTANCE, SCAN
from pipelines.periodontal.pipeline import analyse
from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.training.evaluation import Scores, evaluate

_REPEATED = {"distance_mm": DISTANCE, "bone_level_mm": BONE_LEVEL}
_ENOUGH_SITES = 15  # of two scans each; the true figure can then still be half as large again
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


def evaluate_repeats(folder: Path, out: Path, weights: Path | None, reader: ScanReader) -> None:
    """Each subfolder holds scans of one site, taken too close together for it to have changed."""
    sites = sorted(path for path in folder.iterdir() if path.is_dir())
    values_mm = {site.name: _values_mm(site, weights, reader) for site in sites}
    figures = {
        key: repeatability([mm for mm in site[key] if mm is not None] for site in values_mm.values())
        for key in _REPEATED
    }
    if not figures["distance_mm"].sites:
        raise InputError(
            f"No subfolder of {folder} holds two scans that could be measured: give each site a subfolder, "
            "with its repeat scans."
        )
    scans = sum(len(site["distance_mm"]) for site in values_mm.values())
    typer.echo(f"Coefficient of repeatability, from {scans} scans:")
    for key, each in figures.items():
        figure = f"{each.coefficient_mm:.2f} mm" if each.coefficient_mm else "unknown"
        doubt = f"; too few to rely on, scan {_ENOUGH_SITES} sites" if each.sites < _ENOUGH_SITES else ""
        typer.echo(f"  {_REPEATED[key].name}: {figure} (sites: {each.sites}, scans: {each.scans}{doubt})")
    typer.echo("For the scanner's profile:")
    for key, each in figures.items():
        if each.coefficient_mm:
            typer.echo(f"repeatability.{key} = {each.coefficient_mm:.2f}")
    out.mkdir(parents=True, exist_ok=True)
    summary = {key: asdict(each) for key, each in figures.items()}
    (out / "repeatability.json").write_text(json.dumps({**summary, "values": values_mm}, indent=2))
    typer.echo(f"Wrote repeatability.json to {out}.")


def _values_mm(site: Path, weights: Path | None, reader: ScanReader) -> dict[str, list[float | None]]:
    """The values that the node would report for each scan."""
    values_mm: dict[str, list[float | None]] = {key: [] for key in _REPEATED}
    for volume, settings in reader.repeats(site):
        with input_errors():
            found = analyse(
                volume, settings.model_copy(update={"weights": weights or settings.weights}), Context()
            )
        measured = found.measurements if isinstance(found, Findings) else ()
        medians_mm = {each.measure: each.value for each in measured if each.region == SCAN}
        for key, measure in _REPEATED.items():
            values_mm[key].append(medians_mm.get(measure))
    return values_mm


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
