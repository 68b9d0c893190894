"""`gumline train`."""

import shutil
from collections.abc import Callable
from pathlib import Path

import rich.progress
import typer

from dicom_io.reading.labels import find_labelled_scans
from node.fitting.evaluating import show_scores
from node.fitting.scans import ScanReader
from pipelines.periodontal.segment.model import load_model, save_weights
from pipelines.periodontal.segment.network import Networks
from pipelines.periodontal.training.evaluation import evaluate
from pipelines.periodontal.training.fine_tuning import STEPS, fine_tune
from pipelines.periodontal.training.from_simulation import SHIPPED_STEPS, train_from_simulation
from pipelines.periodontal.training.labelled import held_out_patients
from pipelines.periodontal.training.loop import Progress


def train_on_site(folder: Path, out: Path, steps: int | None, seed: int, reader: ScanReader) -> None:
    scans, shipped = find_labelled_scans(folder), load_model()
    held_out = held_out_patients((scan.patient for scan in scans), seed)
    checking = [scan for scan in scans if scan.patient in held_out]
    learning = reader.labelled(scan for scan in scans if scan.patient not in held_out)
    examples = [example for scan in learning for example in scan.examples()]
    typer.echo(f"Labelled B-scans to learn from: {len(examples)}. Patients held out: {len(held_out)}.")
    tuned = _train(
        lambda kept, progress: fine_tune(shipped, examples, seed, steps or STEPS, kept, progress), out
    )
    if checking:
        show_scores(evaluate(reader.labelled(checking), shipped.networks), "Held-out patients, before")
        show_scores(evaluate(reader.labelled(checking), tuned), "Held-out patients, after")
    else:
        typer.echo(
            "All scans are of one patient, so these weights are untested: label another and evaluate them."
        )
    typer.echo(
        "To use the weights, name the file as `weights` under [profiles.periodontal] in the site file."
    )


def rebuild_weights(out: Path, steps: int | None, seed: int) -> None:
    _train(lambda kept, progress: train_from_simulation(seed, steps or SHIPPED_STEPS, kept, progress), out)


def _train(run: Callable[[Path, Progress], Networks], out: Path) -> Networks:
    """Checkpoints lie beside the weights until those are written."""
    checkpoints = out.with_name(f"{out.name}.checkpoints")
    checkpoints.mkdir(parents=True, exist_ok=True)
    with rich.progress.Progress() as bar:
        task = bar.add_task("Training", total=None)
        networks = run(
            checkpoints,
            lambda done, steps, loss: bar.update(
                task, completed=done, total=steps, description=f"Loss {loss:.2f}"
            ),
        )
    save_weights(networks, out)
    shutil.rmtree(checkpoints)
    typer.echo(f"Wrote {out}.")
    return networks
