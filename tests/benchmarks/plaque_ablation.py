"""What each part of the plaque decision is worth: `python -m tests.benchmarks.plaque_ablation`."""

import json
import os
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from pipelines.plaque.arrays import percent_of, resize, size_of
from pipelines.plaque.segment import segmentation
from pipelines.plaque.segment.gmrf import Fields
from pipelines.plaque.segment.inference import recognise
from pipelines.plaque.settings import Settings
from tests.benchmarks.plaque_accuracy import read_rgb, shrunk
from tests.benchmarks.plaque_painting import PAINTS, paint_plaque

VARIANTS = {
    "As shipped": nullcontext,
    "A squared colour difference in place of the GMRF": lambda: patch.object(
        Fields, "covariance", lambda fields: np.zeros((len(fields.mean), 9, 9))
    ),
    "Superpixels alone, with no border refined": lambda: patch.object(segmentation, "_REFINED_PX", 0),
    "Pixels alone, with no superpixel judged": lambda: patch.object(segmentation, "_REFINED_PX", 1000),
    "The divergence alone, without the network's opinion": lambda: patch.multiple(
        segmentation, _NETWORK_WEIGHT=0, _CONTRASTS=(1, 1)
    ),
}


def bqi_by_network(recognition):
    return percent_of(recognition.plaque > 0, recognition.tooth > 0)


def bqi_by_segmentation(recognition):
    """Without screening, so that every variant is scored on the same photos."""
    found = segmentation.segment(recognition, Settings().divergence_threshold)
    return percent_of(found.plaque_score > 0, found.tooth_score > 0)


def painted(folder, entries):
    for index, entry in enumerate(each for each in entries if each["mask"]):
        rgb = shrunk(read_rgb(folder / entry["file"]))
        teeth = resize(read_rgb(folder / entry["mask"])[..., 0], size_of(rgb)) > 127
        for percent in (12.5, 37.5, 62.5):
            for paint in PAINTS:
                yield recognise(paint_plaque(rgb, teeth, percent, paint, [index, int(percent)])), percent


def main():
    folder = Path(os.environ["GUMLINE_EVAL_DATA"]) / "qlf"
    entries = [each for each in json.loads((folder / "labels.json").read_text()) if each["coverage"]]
    real = [recognise(read_rgb(folder / each["file"])) for each in entries]
    known, truths = zip(*painted(folder, entries), strict=True)
    low, high = np.transpose([each["coverage"] for each in entries])
    shipped = np.array([bqi_by_segmentation(each) for each in real])
    runs = {name: (variant, bqi_by_segmentation) for name, variant in VARIANTS.items()}
    for name, (variant, bqi_of) in (runs | {"The network alone": (nullcontext, bqi_by_network)}).items():
        with variant():
            bqis, of_known = (np.array([bqi_of(each) for each in photos]) for photos in (real, known))
        shifts, in_range = np.abs(bqis - shipped), (low <= bqis.round(1)) & (bqis.round(1) <= high)
        print(
            f"{name}: shift {shifts.mean():.2f}, most {shifts.max():.1f};"
            f" in range {in_range.sum()}/{len(real)};"
            f" error on {len(known)} painted {np.abs(of_known - truths).mean():.2f}"
        )


if __name__ == "__main__":
    main()
