"""An endless, seeded supply of simulated examples, prepared by the stages that prepare a real scan."""

from functools import lru_cache

import numpy as np
from numpy.random import Generator

from pipelines.periodontal.prepare.region import Region, find_region
from pipelines.periodontal.prepare.resampling import Grid, log_frames
from pipelines.periodontal.segment.projection import project
from pipelines.periodontal.simulator.chance import log_uniform
from pipelines.periodontal.simulator.scanner import random_scanner
from pipelines.periodontal.simulator.volume import SimulatedScan, simulate_any
from pipelines.periodontal.training.examples import UNLABELLED, Example
from pipelines.periodontal.vocabulary import Bytes, Landmark, Scene, Tissue

SCENE_SHARES = (0.93, 0.06, 0.01)
POOL = 3000  # examples that batches draw from at any one time
NEW_PER_STEP = 4  # simulating costs more than learning, so each example is used several times
PROJECTION_SHAPE = (32, 128)
LINE_HALF_WIDTH_PIXELS = 3


def draw_examples(seed: int, step: int, count: int, columns: int, rng: Generator) -> list[Example]:
    """Examples at least `columns` wide, and not much wider, from a pool that moves on with each step."""
    drawn: list[Example] = []
    while len(drawn) < count:
        example = _example(seed, step * NEW_PER_STEP + int(rng.integers(min(POOL, 200 + 20 * step))))
        if columns <= example.columns <= columns + 48:
            drawn.append(example)
    return drawn


@lru_cache(maxsize=2 * POOL)
def _example(seed: int, number: int) -> Example:
    rng = np.random.default_rng([seed, number])
    scanner = random_scanner(
        rng, 3, sweep_mm=3 * rng.uniform(0.08, 0.32), depth_pitch_mm=log_uniform(rng, 0.012, 0.035)
    )
    scan = simulate_any(scanner, rng, Scene(rng.choice(len(Scene), p=SCENE_SHARES)))
    region = _region(scan)
    labels = region.labels_to_band(scan.labels(1), 1)
    if scan.visibility[1, Landmark.CREST] < 0.5:
        labels[labels == Tissue.BONE] = UNLABELLED
    return Example(region.bands, labels, region.to_band(scan.landmarks_mm)[1], scan.visibility[1], scan.scene)


def projection_example(seed: int, number: int) -> Bytes:
    """(3, B-scans, columns): a small volume's two projections, then a band of ones on its gumline."""
    rng = np.random.default_rng([seed, number, 1])
    b_scans = PROJECTION_SHAPE[0]
    scan = simulate_any(random_scanner(rng, b_scans, b_scans * log_uniform(rng, 0.025, 0.28), 0.035), rng)
    region = _region(scan)
    gumline = region.to_band(scan.landmarks_mm)[:, Landmark.GUMLINE, :1]
    line = np.abs(np.arange(region.grid.columns) - gumline) <= LINE_HALF_WIDTH_PIXELS
    return np.vstack([project(region), line[None]]).astype(np.uint8)


def _region(scan: SimulatedScan) -> Region:
    grid = Grid(scan.volume.samples.shape[1:], scan.scanner.spacing)
    return find_region(log_frames(scan.volume.samples, grid), grid)
