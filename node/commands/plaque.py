"""Fit the plaque pipeline to a site's camera: `calibrate` and `evaluate`."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path, PureWindowsPath
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dicom_io.errors import InputError, reading
from node.commands.console import console
from node.commands.periodontal import Config, ProfileName
from node.tables import read_table, write_table
from pipelines.plaque.grades import GRADES, percent_of_grade

if TYPE_CHECKING:
    from node.batch.discovery import Item
    from pipelines.images import Photo
    from pipelines.plaque.arrays import Bytes
    from pipelines.plaque.evaluation import Agreement

Photos = Annotated[
    Path, typer.Argument(help="A folder of one camera's photos.", exists=True, file_okay=False)
]
Unit = Literal["percent", "grade"]
Scores = dict[str, dict[str, float]]  # by photo, then by grader
_SCORE = re.compile(r"(\d+(?:[.,]\d*)?|[.,]\d+)\s*%?")
_NO_SCORE = ("", "-", "na", "n/a", "#n/a", "null")
_ALL_GRADERS = "mean of graders"


def calibrate(
    photos: Photos,
    masks: Annotated[
        list[Path] | None,
        typer.Option(
            help="A grader's folder of masks; repeat it for each grader.", exists=True, file_okay=False
        ),
    ] = None,
) -> None:
    """Set a camera's plaque threshold from photos of clean teeth, or from graders' masks."""
    from pipelines.findings import Skip
    from pipelines.plaque.calibration import calibrate_on_clean_teeth, calibrate_on_masks, sample_camera

    samples = []
    for item, photo in _read(_find_photos(photos, None, None, ignored=masks or ())):
        sample = sample_camera(photo, _fused_mask(item.source, photo, masks) if masks else None)
        if isinstance(sample, Skip):
            _leave_out(item.source, sample.reason)
        else:
            samples.append(sample)
    if not samples:
        raise InputError(f"{photos} holds no fluorescence photo that can be measured.")
    try:
        settings = calibrate_on_masks(samples) if masks else calibrate_on_clean_teeth(samples)
    except ValueError as error:
        raise InputError(str(error)) from error
    typer.echo(
        f"# Photos used: {len(samples)}. Put these lines under this camera's [[profiles]] in the site file."
    )
    typer.echo("[profiles.plaque]")
    for name, value in settings.model_dump(exclude_unset=True).items():
        typer.echo(f"{name} = {value}")


def evaluate(
    photos: Photos,
    scores: Annotated[
        Path,
        typer.Option(help="A CSV: a `file` column, then one for each grader.", exists=True, dir_okay=False),
    ],
    out: Annotated[Path, typer.Option(help="A folder for the figures and the plot.", file_okay=False)],
    unit: Annotated[Unit | None, typer.Option(help="What the scores are, if none is over 8.")] = None,
    config: Config = None,
    profile: ProfileName = None,
) -> None:
    """Compare BQI with graders' scores: confusion matrix, kappa, intraclass correlation and Bland-Altman."""
    from pipelines.findings import Skip
    from pipelines.images import Context
    from pipelines.plaque.pipeline import analyse

    theirs = _in_percent(_read_scores(scores), unit, scores)
    items = {_name(item.source): item for item in _find_photos(photos, config, profile, ignored=[out])}
    if missing := sorted(theirs.keys() - items.keys()):
        raise InputError(f"{scores} names '{missing[0]}', but {photos} holds no such photo.")
    ours = {}
    for item, photo in _read([items[name] for name in theirs]):
        findings = analyse(photo, item.profile.plaque, Context(declared=item.profile.pipeline == "plaque"))
        if isinstance(findings, Skip) or findings.reason:
            _leave_out(item.source, findings.reason)
        else:
            ours[_name(item.source)] = findings.details["bqi"]
    if len(ours) < 2:
        raise InputError("Fewer than two of the scored photos could be measured: add more.")
    _write_evaluation(ours, theirs, out)


def _find_photos(
    folder: Path, config: Path | None, name: str | None, ignored: Sequence[Path]
) -> list["Item"]:
    from node.batch.discovery import discover
    from node.settings import load_site
    from pipelines.findings import Status

    profiles = load_site(config).profiles if config else ()
    named = next((each for each in profiles if each.name == name), None)
    if name and not named:
        raise InputError(f"No profile is named '{name}': give the site file that has it with --config.")
    inside = {path.resolve() for path in ignored if folder.resolve() in path.resolve().parents}
    items = [
        item
        for item in discover([folder], profiles, ())
        if not (item.verdict and item.verdict.status == Status.SKIPPED)
        and inside.isdisjoint(item.source.resolve().parents)
    ]
    for item in items:
        item.profile = named or item.profile
    if twice := [each for each, count in Counter(_name(item.source) for item in items).items() if count > 1]:
        raise InputError(f"{folder} holds more than one photo named '{twice[0]}': give each its own name.")
    return items


def _name(path: Path | str) -> str:
    """Photos, masks and scores are matched whatever their folder, ending and case."""
    name = PureWindowsPath(path).name.casefold()
    return re.sub(r"\.(jpe?g|png|tiff?|dcm|dicom)$", "", name)


def _read(items: Sequence["Item"]) -> Iterator[tuple["Item", "Photo"]]:
    """One at a time, so that a large folder needs no more memory than a small one."""
    from dicom_io.files import read_dataset
    from dicom_io.photos import read_photo
    from dicom_io.rasters import read_raster
    from pipelines.images import Photo

    for item in items:
        try:
            path = item.paths[0]
            image = (
                read_photo(read_dataset(path)) if item.is_dicom else read_raster([path], declared_oct=False)
            )
            if not isinstance(image, Photo):
                raise InputError("This is not a colour photo.")
        except InputError as error:
            _leave_out(item.source, str(error))
        else:
            yield item, image


def _leave_out(path: Path, reason: str | None) -> None:
    console(stderr=True).print(f"Left out {path.name}: {reason}")


def _fused_mask(source: Path, photo: "Photo", graders: Sequence[Path]) -> "Bytes":
    import numpy as np
    from PIL import Image

    from pipelines.plaque.staple import MOST_GRADERS, fuse_masks

    if len(graders) > MOST_GRADERS:
        raise InputError(f"Give --masks at most {MOST_GRADERS} times.")
    masks = []
    for path in (folder / f"{source.stem}.png" for folder in graders):
        with reading(f"The mask {path}"), Image.open(path) as picture:
            masks.append(np.asarray(picture))
        if masks[-1].shape != photo.rgb.shape[:2] or masks[-1].max() > 2:
            raise InputError(
                f"{path} must be a grey or indexed picture of its photo's size:"
                " 0 background, 1 clean tooth, 2 plaque."
            )
    return fuse_masks(masks)


def _read_scores(path: Path) -> Scores:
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
        if _name(file) in scores:
            raise InputError(f"{path} has two rows for '{file}': keep one.")
        if given:
            scores[_name(file)] = {graders[index]: _score(cell, file, path) for index, cell in given.items()}
    if not scores:
        raise InputError(f"{path} holds no scores: put each grader's column to the right of 'file'.")
    return scores


def _score(cell: str, file: str, path: Path) -> float:
    if not (number := _SCORE.fullmatch(cell)) or (score := float(number[1].replace(",", "."))) > 100:
        raise InputError(f"{path}: '{cell}', in the row of '{file}', must be a number from 0 to 100.")
    return score


def _in_percent(scores: Scores, unit: Unit | None, path: Path) -> Scores:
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


def _write_evaluation(ours: dict[str, float], theirs: Scores, out: Path) -> None:
    from pipelines.agreement import plot_bland_altman
    from pipelines.plaque.evaluation import compare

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


def _show(agreements: dict[str, "Agreement"]) -> None:
    from rich.table import Table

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
