"""Tables of line errors, for the benchmarks."""

import numpy as np

from pipelines.findings import Skip
from pipelines.periodontal.simulator.scanner import random_scanner
from pipelines.periodontal.simulator.volume import simulate_any
from pipelines.periodontal.training.evaluation import Comparison
from pipelines.periodontal.vocabulary import Scene
from tests.pipelines.periodontal.scans import per_b_scan

LINES = ("gumline_mm", "crest_mm", "cej_mm", "distance_mm")
UNSEEN_SEED = 7_000_001  # training draws from seed 0


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(title, *columns):
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def unseen_scans(count, scene=Scene.MOUTH):
    """Any site, pose and scanner that the product's simulator can make."""
    for number in range(count):
        rng = np.random.default_rng([UNSEEN_SEED, scene, number])
        yield simulate_any(random_scanner(rng, 24, sweep_mm=5.5, depth_pitch_mm=0.015), rng, scene)


def all_truth(phantom):
    return {key: getattr(phantom, key) for key in LINES}


def visible_truth(scan):
    plain = [*(scan.visibility == 1).T, (scan.visibility[:, :2] == 1).all(axis=1)]
    return {key: np.where(seen, getattr(scan, key), np.nan) for key, seen in zip(LINES, plain, strict=True)}


def line_figures(outcomes, key):
    """`outcomes` are pairs of an analysis and its truth. A skipped scan counts as unanswered."""
    ours = [
        truth[key] * np.nan if isinstance(each, Skip) else per_b_scan(each, key) for each, truth in outcomes
    ]
    return Comparison(np.concatenate(ours), np.concatenate([truth[key] for _, truth in outcomes])).figures()


def line_cell(outcomes, key):
    figures = line_figures(outcomes, key)
    if figures["mean_absolute_error_mm"] is None:
        return "no answer"
    return "{mean_absolute_error_mm:.3f} mm, {answered_share:.0%}, {within_half_mm_share:.1%}".format(
        **figures
    )
