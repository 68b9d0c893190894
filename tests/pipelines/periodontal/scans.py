"""Small scans, and short ways to analyse and change them."""

from dataclasses import replace

import numpy as np

from pipelines.images import Context
from pipelines.periodontal.measure.survey import prepare_region
from pipelines.periodontal.pipeline import analyse
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.simulator.volume import simulate_volume
from pipelines.periodontal.training.labelled import LabelledScan


def small_scan(seed=1, b_scans=24, **choices):
    return simulate_volume(seed, b_scans=b_scans, depth_samples=400, a_lines=200, **choices)


def run(volume, **settings):
    return analyse(volume, Settings(**settings), Context())


def per_b_scan(findings, key):
    return np.array(findings.details[key], float)


def values_of(findings):
    return {(each.measure.key, each.region.key): each.value for each in findings.measurements}


def shaken(volume, axis, shifts):
    frames = [np.roll(frame, round(shift), axis) for frame, shift in zip(volume.samples, shifts, strict=True)]
    return replace(volume, samples=np.stack(frames))


def labelled(phantom, b_scans):
    region = prepare_region(phantom.volume, Settings(), Calibration())
    return LabelledScan(region, {b_scan: phantom.labels[b_scan] for b_scan in b_scans})


def distorted_grid(a_lines=200, b_scans=24, field_mm=8.0, sweep_mm=7.5, barrel=0.05, count=9):
    """(pixels, mm) of a grid seen through a lens with radial distortion."""
    share = np.stack(np.meshgrid(*[np.linspace(-1, 1, count)] * 2), axis=-1).reshape(-1, 2)
    pixels = (share + 1) / 2 * (a_lines - 1, b_scans - 1)
    half_mm = np.array([field_mm * (1 - 1 / a_lines), sweep_mm * (1 - 1 / b_scans)]) / 2
    return pixels, share * (1 - barrel * (share**2).sum(axis=1, keepdims=True)) * half_mm
