"""Simulated scans and photos, as the DICOM files that a device would send."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from dicom_io.instances.wrapping import Subject, wrap
from pipelines.images import Image
from pipelines.periodontal.simulator.volume import SimulatedScan, simulate_volume
from pipelines.plaque.simulator import simulate_photo
from pipelines.teeth import Tooth

SUBJECT = Subject("SIM-0001", "Simulated^Patient", birth_date=date(1980, 1, 1), taken_on=date(2026, 1, 15))


@dataclass(frozen=True)
class Sample:
    path: Path
    sop_uid: str
    truth: float  # the median distance in mm, or the BQI in percent


def write_volume(path: Path, seed: int, subject: Subject = SUBJECT, *, b_scans: int = 250) -> Sample:
    return write_scan(path, simulate_volume(seed, b_scans=b_scans), subject)


def write_scan(path: Path, scan: SimulatedScan, subject: Subject) -> Sample:
    subject = replace(subject, tooth=subject.tooth or Tooth("FDI", 11))
    return _write(path, scan.volume, subject, 1, round(float(np.nanmedian(scan.distance_mm)), 2))


def write_photo(
    path: Path, seed: int, subject: Subject = SUBJECT, *, coverage_percent: float | None = None
) -> Sample:
    photo = simulate_photo(seed, coverage_percent=coverage_percent)
    return _write(path, photo.photo, subject, seed, round(photo.bqi, 1))


def _write(path: Path, image: Image, subject: Subject, number: int, truth: float) -> Sample:
    dataset = wrap(image, subject, manufacturer="Gumline simulator", instance_number=number % 2**31)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return Sample(path, dataset.SOPInstanceUID, truth)
