import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from pipelines.images import Spacing
from pipelines.periodontal.prepare.reconstruction import reconstruct, reconstruct_on_grid
from pipelines.periodontal.simulator.scanner import Scanner
from tests.pipelines.periodontal.scans import run, small_scan


def test_a_fringe_becomes_a_peak_at_its_depth():
    depths = np.arange(20, 60)
    spectra = 500 + 100 * np.cos(2 * np.pi * np.arange(256)[:, None] * depths / 256)
    assert reconstruct(spectra[None])[0].argmax(axis=0).tolist() == depths.tolist()


def test_the_b_scans_are_never_all_held_at_full_size():
    spectra = np.random.default_rng(0).integers(4096, size=(128, 2048, 64), dtype=np.uint16)
    tracemalloc.start()
    frames, _ = reconstruct_on_grid(spectra, Spacing(0.005, 0.04, 0.03))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames.shape == (128, 128, 64)
    assert peak_bytes < spectra.nbytes


def test_raw_spectra_give_the_same_distance_as_their_b_scans():
    scan = small_scan(b_scans=12, scanner=Scanner(scale="amplitude", bits=16, sweep_mm=2))
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(scan.volume.samples.shape))
    spectra = 3000 + np.fft.irfft(scan.volume.samples * phases, n=800, axis=1)
    findings = run(replace(scan.volume, samples=spectra.astype(np.uint16)), raw_spectra=True)
    assert findings.details["median_distance_mm"] == pytest.approx(np.median(scan.distance_mm), abs=0.1)
    assert findings.labels is None
