"""Choose the device that runs the networks, and compare what two devices find."""

from unittest.mock import patch

import numpy as np
import torch

from pipelines.findings import Skip
from tests.pipelines.periodontal.scans import per_b_scan, run


def on_device(name):
    return patch("pipelines.periodontal.segment.inference.best_device", lambda: torch.device(name))


def on_both(volume):
    with on_device("cpu"):
        on_cpu = run(volume)
    return on_cpu, run(volume)


def verdict(outcome):
    """All that is said in words: the refusal, which values are absent and why, and the caveats."""
    if isinstance(outcome, Skip):
        return outcome
    return [(each.measure, each.region, each.absent_reason) for each in outcome.measurements], outcome.caveats


def reported_mm(outcome):
    measurements = () if isinstance(outcome, Skip) else outcome.measurements
    return np.array([each.value for each in measurements], float)


def per_b_scan_mm(outcome):
    details = {} if isinstance(outcome, Skip) else outcome.details
    keys = [key for key, each in details.items() if key.endswith("_mm") and isinstance(each, list)]
    return np.ravel([per_b_scan(outcome, key) for key in keys])
