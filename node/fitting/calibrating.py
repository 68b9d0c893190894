"""`gumline calibrate periodontal`."""

import re
from pathlib import Path

import numpy as np
import typer

from dicom_io.errors import InputError
from node.base.csv_files import read_table
from node.fitting.scans import ScanReader, input_errors
from pipelines.periodontal.measure.survey import prepare_frames
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.prepare.energy import measure_energy
from pipelines.periodontal.prepare.rectification import Rectification
from pipelines.periodontal.settings import IntensityScale
from pipelines.periodontal.vocabulary import Floats

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_COLUMNS = "A-line, B-scan, x mm and y mm"
_MM_PER_PIXEL = (0.002, 0.5)


def calibrate_scanner(
    out: Path,
    grid: Path | None,
    check: Path | None,
    flat: Path | None,
    scale: IntensityScale | None,
    reader: ScanReader,
) -> None:
    calibration = _measure_flat(flat, scale, reader) if flat else Calibration()
    if grid:
        points = read_grid(grid)
        with input_errors():
            rectification = Rectification(points[:, :2], points[:, 2:])
        calibration = Calibration(grid=points.tolist(), **calibration.model_dump(exclude={"grid"}))
        typer.echo(f"Fitted the lens on {len(points)} grid points.")
        if check:
            points = read_grid(check)
            errors_mm = np.hypot(*(rectification.to_grid_mm(points[:, :2]) - points[:, 2:]).T)
            typer.echo(
                f"Error on the check points: mean {errors_mm.mean():.4f}, most {errors_mm.max():.4f} mm."
            )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(calibration.model_dump_json(exclude_none=True))
    typer.echo(f"Wrote {out}. Name it as `calibration` under [profiles.periodontal] in the site file.")


def read_grid(path: Path) -> Floats:
    """Titles and headings may stand above the points. A decimal comma is read as a point."""
    points: list[list[float]] = []
    for row in read_table(path):
        cells = [cell for cell in row if cell]
        numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)]
        if len(numbers) == len(cells) == 4:
            points.append(numbers)
        elif points or len(numbers) > 1:
            raise InputError(f"{path}: the row '{' | '.join(row)}' must be four numbers: {_COLUMNS}.")
    if not points:
        raise InputError(f"{path} holds no grid points: give a row of {_COLUMNS} for each.")
    pixels_span, mm_span = np.ptp(points, axis=0).reshape(2, 2).max(axis=1)
    if not _MM_PER_PIXEL[0] * pixels_span <= mm_span <= _MM_PER_PIXEL[1] * pixels_span:
        raise InputError(
            f"{path} spans {pixels_span:g} pixels and {mm_span:g} mm: its columns must be {_COLUMNS}."
        )
    return np.array(points)


def _measure_flat(flat: Path, scale: IntensityScale | None, reader: ScanReader) -> Calibration:
    paths = sorted(flat.glob("*.dcm")) if flat.is_dir() else [flat]
    if not paths:
        raise InputError(f"{flat} holds no .dcm file: give the flat target's scan.")
    stack, settings = reader.read(paths)
    scale = "linear" if settings.raw_spectra else scale or settings.intensity_scale
    if not scale:
        raise InputError(
            "A flat target does not show how intensity is stored: give --scale linear or --scale log."
        )
    frames, _ = prepare_frames(stack.volume, settings.model_copy(update={"intensity_scale": scale}))
    b_scans, _, a_lines = stack.volume.samples.shape
    typer.echo(f"Measured the light over {b_scans} B-scans of {a_lines} A-lines.")
    energy = measure_energy(frames).astype(float).round(4).tolist()
    return Calibration(energy=energy, intensity_scale=scale, scan_size=(b_scans, a_lines))
