"""Fine-tune on 20 labelled B-scans of a deliberately strange scanner, and score other patients' scans."""

import tempfile
import time
from pathlib import Path

import numpy as np

from pipelines.periodontal.segment.model import load_model, save_weights
from pipelines.periodontal.segment.slices import segment
from pipelines.periodontal.training.evaluation import evaluate
from pipelines.periodontal.training.fine_tuning import STEPS, fine_tune
from pipelines.periodontal.vocabulary import Landmark
from tests.pipelines.periodontal.phantom import make_phantom
from tests.pipelines.periodontal.scans import labelled, per_b_scan, run
from tests.pipelines.periodontal.scoring import print_heading, print_row


def strange(seed, **choices):
    return make_phantom(seed, b_scans=8, odd_scanner=True, **choices)


def score(name, weights):
    """A refusal has no error, so the network's likeliest crest is scored too, answered or not."""
    networks, scans = (
        load_model(weights).networks,
        [labelled(strange(seed), range(8)) for seed in range(100, 120)],
    )
    guesses = [
        scan.region.to_mm(segment(scan.region, networks.slices).points) - scan.landmarks_mm()
        for scan in scans
    ]
    scores = evaluate(scans, networks)
    crest = scores.lines["crest"].figures()
    boneless = [run(strange(seed, bone=False).volume, weights=weights) for seed in range(100, 110)]
    print_row(
        name,
        f"{np.abs(guesses)[:, :, Landmark.CREST, 0].mean():.3f} mm",
        f"{crest['answered_share']:.0%}",
        f"{crest['mean_absolute_error_mm']:.3f} mm" if crest["answered_share"] else "none",
        f"{scores.iou['bone']:.2f}",
        f"{sum(np.isfinite(per_b_scan(each, 'distance_mm')).any() for each in boneless)} of {len(boneless)}",
    )


def main():
    columns = (
        "Likeliest crest's error",
        "Answered",
        "Error of the answers",
        "Bone IoU",
        "Boneless scans with a distance",
    )
    print_heading("Fine-tuning", "Weights", *columns)
    score("Shipped", None)
    examples = [example for seed in range(10) for example in labelled(strange(seed), (1, 5)).examples()]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        networks = fine_tune(load_model(), examples, 0, STEPS, Path(folder), lambda *_: None)
        seconds = time.perf_counter() - started
        save_weights(networks, weights := Path(folder, "site.safetensors"))
        score(f"Fine-tuned on {len(examples)} B-scans, in {seconds:.0f} s", weights)


if __name__ == "__main__":
    main()
