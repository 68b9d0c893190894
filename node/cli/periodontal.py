"""Fit the periodontal pipeline to a site's scanner: `calibrate`, `train` and `evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

OptionalSiteFile = Annotated[
    Path | None,
    typer.Option("--config", help="A site file, for its device profiles.", exists=True, dir_okay=False),
]
ProfileName = Annotated[
    str | None, typer.Option(help="The profile to use, if none matches by manufacturer or model.")
]
GRID_COLUMNS = "a CSV of A-line, B-scan, x mm, y mm"


def calibrate(
    out: Annotated[Path, typer.Option(help="The calibration file to write.", dir_okay=False)],
    grid: Annotated[Path | None, typer.Option(help=f"Grid points: {GRID_COLUMNS}.", exists=True)] = None,
    check: Annotated[
        Path | None, typer.Option(help="Other grid points, to measure the error on.", exists=True)
    ] = None,
    flat: Annotated[
        Path | None, typer.Option(help="A DICOM scan of a flat, even target.", exists=True)
    ] = None,
    scale: Annotated[
        Literal["linear", "log"] | None, typer.Option(help="How the scanner stores intensity.")
    ] = None,
    site_file: OptionalSiteFile = None,
    profile: ProfileName = None,
) -> None:
    """Fit an OCT scanner's lens distortion from a grid, and its uneven light from a flat scan."""
    if not grid and (check or not flat):
        raise typer.BadParameter("give --grid, --flat or both; --check needs --grid.")
    from node.fitting.calibrating import calibrate_scanner
    from node.fitting.scans import ScanReader

    calibrate_scanner(out, grid, check, flat, scale, ScanReader(site_file, profile))


def train(
    out: Annotated[Path, typer.Option(help="The weights file to write.", dir_okay=False)],
    folder: Annotated[
        Path | None, typer.Argument(help="Labelled scans.", exists=True, file_okay=False)
    ] = None,
    from_simulation: Annotated[
        bool, typer.Option("--from-simulation", help="Rebuild the shipped weights instead. It takes an hour.")
    ] = False,
    steps: Annotated[int | None, typer.Option(help="Training steps, if not the usual number.", min=1)] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    site_file: OptionalSiteFile = None,
    profile: ProfileName = None,
) -> None:
    """Fine-tune the OCT network on a site's labelled scans. Run it again to resume."""
    if bool(folder) == from_simulation:
        raise typer.BadParameter("give either a folder of labelled scans or --from-simulation.")
    from node.fitting.scans import ScanReader
    from node.fitting.training import rebuild_weights, train_on_site

    if folder:
        train_on_site(folder, out, steps, seed, ScanReader(site_file, profile))
    else:
        rebuild_weights(out, steps, seed)


def evaluate(
    folder: Annotated[Path, typer.Argument(help="Labelled or repeat scans.", exists=True, file_okay=False)],
    out: Annotated[Path, typer.Option(help="A folder for the figures and plots.", file_okay=False)],
    weights: Annotated[
        Path | None, typer.Option(help="Weights, if not the profile's or the shipped ones.", exists=True)
    ] = None,
    repeats: Annotated[
        bool,
        typer.Option("--repeats", help="Find the repeatability. Each subfolder holds scans of one site."),
    ] = False,
    site_file: OptionalSiteFile = None,
    profile: ProfileName = None,
) -> None:
    """Compare the OCT analysis with labelled scans, or find its repeatability from repeat scans."""
    from node.fitting.evaluating import evaluate_folder, evaluate_repeats
    from node.fitting.scans import ScanReader

    (evaluate_repeats if repeats else evaluate_folder)(folder, out, weights, ScanReader(site_file, profile))
