"""What the slice network found in a region."""

from dataclasses import dataclass

from pipelines.periodontal.vocabulary import Bytes, Floats


@dataclass(frozen=True)
class Segmentation:
    labels: Bytes  # (B-scans, band rows, columns): a `Tissue`, carried on into the dark
    points: Floats  # (B-scans, landmarks, [column, band row]): the likeliest place, seen or not
    confidence: Floats  # (B-scans, landmarks): the chance that it is seen, and is near that place
    spread_mm: Floats  # (B-scans, landmarks): its standard deviation along the B-scan
    scenes: Floats  # (B-scans, scenes): probabilities
