"""The pipeline with and without its snake and its quantisation, and the paper's own patch network.

The patch network has to be trained first, which takes minutes.
"""

import os
import time
import timeit
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from pipelines.periodontal.measure.survey import prepare_region
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.prepare.region import AIR_ROWS
from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.segment.slices import segment
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.simulator.volume import simulate_volume
from pipelines.periodontal.training.labelled import LabelledScan
from pipelines.periodontal.vocabulary import Tissue
from tests.pipelines.periodontal.outside import PHANTOMS, read_phantom
from tests.pipelines.periodontal.scans import run
from tests.pipelines.periodontal.scoring import (
    line_cell,
    print_heading,
    print_row,
    unseen_scans,
    visible_truth,
)

PATCH = 101
PATCH_STEPS, PATCHES_PER_TISSUE = 1500, 16
ROW_STEP = 3  # the patch network labels every third row, and its time is scaled up
WHOLE_DEPTH_ROWS = 192  # 7.7 mm, which holds every scan used here


def stretch_whole_volume(regions):
    return np.interp(regions, [regions.min(), regions.max()], [0, 255]).astype(np.uint8)


NO_SNAKE = {
    "find_surface": lambda frames: np.full(frames.shape[::2], AIR_ROWS, np.float32),
    "ROWS": WHOLE_DEPTH_ROWS,
}
NO_QUANTISATION = {"quantise": stretch_whole_volume}
VARIANTS = {
    "Whole pipeline": {},
    "No snake: whole frames": NO_SNAKE,
    "No quantisation: one min–max stretch": NO_QUANTISATION,
    "Neither": NO_SNAKE | NO_QUANTISATION,
}


def stages(data):
    outside = [read_phantom(data, name) for name in PHANTOMS]
    own = [(scan.volume, visible_truth(scan)) for scan in unseen_scans(40)]
    full_size = simulate_volume(11).volume
    columns = (
        f"{line}, {source}" for source in ("outside", "training simulator") for line in ("Gumline", "Crest")
    )
    print_heading(
        "Stages: mean absolute error, share answered, share within 0.5 mm", "Variant", *columns, "Time"
    )
    for name, replacements in VARIANTS.items():
        with ExitStack() as patches:
            for target, replacement in replacements.items():
                patches.enter_context(patch(f"pipelines.periodontal.prepare.region.{target}", replacement))
            outcomes = [[(run(volume), truth) for volume, truth in scans] for scans in (outside, own)]
            seconds = min(timeit.repeat(lambda: run(full_size), number=1, repeat=2))
        cells = (line_cell(each, key) for each in outcomes for key in ("gumline_mm", "crest_mm"))
        print_row(name, *cells, f"{seconds:.1f} s")


def patches_of(band):
    return sliding_window_view(np.pad(band, PATCH // 2), (PATCH, PATCH))


def as_input(patches):
    return torch.from_numpy(np.array(patches, np.float32))[:, None] / 255


def one_scanners_site(seed):
    """As in the paper, one scanner gives both the training and the test scans, of healthy sites."""
    scan = simulate_volume(seed, b_scans=3)
    return scan, LabelledScan(prepare_region(scan.volume, Settings(), Calibration()), {1: scan.labels(1)})


def train_patch_network():
    """The paper's layers, on balanced patches. Cross-entropy stands in for its squared error."""
    torch.manual_seed(0)
    layers = []
    for inputs, outputs in ((1, 16), (16, 32), (32, 32)):
        layers += [nn.Conv2d(inputs, outputs, 5, padding=2), nn.BatchNorm2d(outputs), nn.ReLU()]
        layers += [nn.MaxPool2d(2, ceil_mode=True)]
    dense = [
        nn.Linear(32 * 13 * 13, 1024),
        nn.ReLU(),
        nn.Linear(1024, 256),
        nn.ReLU(),
        nn.Linear(256, len(Tissue)),
    ]
    network = nn.Sequential(*layers, nn.Flatten(), *dense).to(memory_format=torch.channels_last)
    optimiser, rng = torch.optim.Adam(network.parameters(), fused=True), np.random.default_rng(0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=PATCH_STEPS)
    examples = [example for seed in range(100, 160) for example in one_scanners_site(seed)[1].examples()]
    for _ in range(PATCH_STEPS):
        patches, tissues = [], []
        for example in (examples[index] for index in rng.integers(len(examples), size=PATCHES_PER_TISSUE)):
            for tissue in (tissue for tissue in Tissue if (example.labels == tissue).any()):
                patches.append(
                    patches_of(example.bands[1])[*rng.choice(np.argwhere(example.labels == tissue))]
                )
                tissues.append(tissue.value)
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(as_input(patches)), torch.tensor(tissues)).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def start_of(inside, rootward):
    """The column that best splits a speckled mask into none of the tissue and some, given the root's side."""
    evidence = np.where(inside.sum(axis=0) >= 2, 1, -1)[::rootward]
    return np.arange(len(evidence))[::rootward][np.cumsum(evidence).argmin()] + rootward / 2


def patch_network():
    """Both networks on a B-scan of each of six new sites. The paper's lines are its masks' ends."""
    network, ours = train_patch_network(), load_model().networks.slices
    errors_mm, seconds = {"The paper's": [], "Gumline's": []}, {"The paper's": [], "Gumline's": []}
    for scan, labelled in map(one_scanners_site, range(200, 206)):
        region, true_mm = labelled.region, (scan.gumline_mm[1], scan.crest_mm[1])
        rootward = 1 if true_mm[1] > true_mm[0] else -1
        started = time.perf_counter()
        our_points = segment(region, ours).points
        seconds["Gumline's"].append((time.perf_counter() - started) / len(our_points))
        started, rows = time.perf_counter(), patches_of(region.bands[1])[::ROW_STEP]
        with torch.inference_mode():
            labels = np.stack([network(as_input(row)).argmax(1) for row in rows])
        seconds["The paper's"].append((time.perf_counter() - started) * ROW_STEP)
        ends = np.array(
            [[start_of(labels == tissue, rootward), 0] for tissue in (Tissue.GINGIVA, Tissue.BONE)]
        )
        for name, points in zip(errors_mm, (ends, our_points[1]), strict=True):
            errors_mm[name].append(np.abs(region.grid.to_mm(points)[:2, 0] - true_mm))
    print_heading(
        "Networks, on 6 B-scans: median and largest error",
        "Network",
        "Gumline",
        "Crest",
        "Time for 250",
    )
    for name, errors in errors_mm.items():
        cells = (f"{np.median(line):.2f} mm, {line.max():.2f} mm" for line in np.transpose(errors))
        print_row(name, *cells, f"{250 * np.median(seconds[name]):.1f} s")


if __name__ == "__main__":
    stages(Path(os.environ["GUMLINE_EVAL_DATA"]))
    patch_network()
