from dataclasses import replace

import numpy as np
import pytest

from pipelines.periodontal.reconstruction import reconstruct
from pipelines.periodontal.simulator.scanner import Scanner
from tests.pipelines.periodontal.scans import run, small_scan


def test_a_fringe_becomes_a_peak_at_its_depth():
    depths = np.arange(20, 60)
    spectra = 500 + 100 * np.cos(2 * np.pi * np.arange(256)[:, None] * depths / 256)
    assert reconstruct(spectra[None])[0].argmax(axis=0).tolist() == depths.tolist()


def test_raw_spectra_give_the_same_distance_as_their_b_scans():
    scan = small_scan(b_scans=12, scanner=Scanner(scale="amplitude", bits=16, sweep_mm=2))
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(scan.volume.samples.shape))
    spectra = 3000 + np.fft.irfft(scan.volume.samples * phases, n=800, axis=1)
    findings = run(replace(scan.volume, samples=spectra.astype(np.uint16)), raw_spectra=True)
    assert findings.details["median_distance_mm"] == pytest.approx(np.median(scan.distance_mm), abs=0.1)
    assert findings.labels is None
