"""Fit the plaque pipeline to a site's camera: `calibrate` and `evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dicom_io.errors import InputError
from node.cli.periodontal import OptionalSiteFile, ProfileName

Photos = Annotated[
    Path, typer.Argument(help="A folder of one camera's photos.", exists=True, file_okay=False)
]
Unit = Literal["percent", "grade"]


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
    from node.fitting.photos import find_photos, fused_mask, leave_out, read_photos
    from pipelines.findings import Skip
    from pipelines.plaque.fitting.calibration import (
        calibrate_on_clean_teeth,
        calibrate_on_masks,
        sample_camera,
    )

    samples = []
    for item, photo in read_photos(find_photos(photos, None, None, ignored=masks or ())):
        sample = sample_camera(photo, fused_mask(item.source, photo, masks) if masks else None)
        if isinstance(sample, Skip):
            leave_out(item.source, sample.reason)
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
    out: Annotated[Path, typer.Option(help="A folder for the figures and the plot.", file_okay=False)],
    scores: Annotated[
        Path | None,
        typer.Option(help="A CSV: a `file` column, then one for each grader.", exists=True, dir_okay=False),
    ] = None,
    repeats: Annotated[
        Path | None,
        typer.Option(
            help="A CSV of repeat photos: `file`, `view` and, if wanted, `tooth`.",
            exists=True,
            dir_okay=False,
        ),
    ] = None,
    unit: Annotated[Unit | None, typer.Option(help="What the scores are, if none is over 8.")] = None,
    site_file: OptionalSiteFile = None,
    profile: ProfileName = None,
) -> None:
    """Compare BQI with graders' scores, or find its repeatability from repeat photos."""
    from node.fitting.grading import read_repeats, write_evaluation, write_repeatability
    from node.fitting.photos import find_photos, leave_out, photo_name, read_photos
    from node.fitting.scores import in_percent, read_scores
    from pipelines.findings import Skip
    from pipelines.images import Context
    from pipelines.plaque.entry import PLAQUE
    from pipelines.plaque.pipeline import analyse

    if not scores and not repeats:
        raise InputError("Give --scores to compare with graders, or --repeats to find the repeatability.")
    theirs = in_percent(read_scores(scores), unit, scores) if scores else {}
    repeated = read_repeats(repeats) if repeats else {}
    names = list(dict.fromkeys([*theirs, *repeated]))
    items = {photo_name(item.source): item for item in find_photos(photos, site_file, profile, ignored=[out])}
    for table, named in ((scores, theirs.keys()), (repeats, repeated.keys())):
        if missing := sorted(named - items.keys()):
            raise InputError(f"{table} names '{missing[0]}', but {photos} holds no such photo.")
    if len(states := sorted({items[name].profile.settings_of(PLAQUE).disclosed for name in names})) > 1:
        raise InputError(
            f"The photos' profiles differ in `disclosed` ({', '.join(states)}), and dye changes BQI widely:"
            " evaluate each kind apart."
        )
    photo_bqis, tooth_bqis = {}, {}
    for item, photo in read_photos([items[name] for name in names]):
        context = Context(declared=item.profile.pipeline == PLAQUE.name)
        findings = analyse(photo, item.profile.settings_of(PLAQUE), context)
        if isinstance(findings, Skip) or findings.reason:
            leave_out(item.source, findings.reason)
            continue
        name = photo_name(item.source)
        photo_bqis[name] = findings.details["bqi"]
        central = [tooth["bqi"] for tooth in findings.details["teeth"] if tooth["central"]]
        if central and name in repeated and repeated[name].tooth:
            tooth_bqis[name] = central[0]
    if scores:
        ours = {name: bqi for name, bqi in photo_bqis.items() if name in theirs}
        if len(ours) < 2:
            raise InputError("Fewer than two of the scored photos could be measured: add more.")
        write_evaluation(ours, theirs, out)
    if repeats:
        write_repeatability(repeated, photo_bqis, tooth_bqis, out)
