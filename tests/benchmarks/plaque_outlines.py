"""Outlines of real teeth that training never saw: `python -m tests.benchmarks.plaque_outlines`.

They are white-light photos, so these are the outlines from which a reviewer grades by hand.
"""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from pipelines.images import Context
from pipelines.plaque.arrays import resize_labels, size_of
from pipelines.plaque.editing.state import best_outlines
from pipelines.plaque.measure.draft import first_draft
from pipelines.plaque.segment.inference import recognise
from pipelines.plaque.settings import Settings
from pipelines.plaque.training.mouths import folds_of, read_mouths
from tests.benchmarks.plaque_accuracy import answer, tally


def held_out_mouths(data):
    mouths = read_mouths(data / "teeth")
    return [mouth for mouth, fold in zip(mouths, folds_of(mouths), strict=True) if fold == 0]


def score_outlines(mouth):
    """The IoU of all teeth together, and for each tooth whether one outline fits it with an IoU over 0.5."""
    size_px = size_of(mouth.rgb)
    draft = first_draft(best_outlines(recognise(mouth.rgb, finely=True), Settings()), size_px, Context())
    ours, theirs = draft.source_labels() > 0, mouth.teeth > 0
    territory = resize_labels(draft.dentition.territory, size_px) * ours
    overlaps = np.bincount(256 * mouth.teeth.ravel().astype(int) + territory.ravel(), minlength=2**16)
    overlaps = overlaps.reshape(256, 256)
    ious = overlaps / np.maximum(overlaps.sum(axis=0) + overlaps.sum(axis=1, keepdims=True) - overlaps, 1)
    found = [ious[tooth, 1:].max() > 0.5 for tooth in np.unique(mouth.teeth[theirs])]
    return (ours & theirs).sum() / (ours | theirs).sum(), found


def main():
    mouths = held_out_mouths(Path(os.environ["GUMLINE_EVAL_DATA"]))
    ious, found = zip(*map(score_outlines, mouths), strict=True)
    print(f"{len(mouths)} photos: tooth IoU mean {np.mean(ious):.4f}, median {np.median(ious):.3f}")
    print(f"Teeth found singly: {tally(np.concatenate(found))}")
    for declared in (False, True):
        print(f"Declared {declared}: {dict(Counter(answer(each.rgb, declared=declared) for each in mouths))}")


if __name__ == "__main__":
    main()
