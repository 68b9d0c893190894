"""A site's labelled scans."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipelines.periodontal.measure.masks import landmarks_in
from pipelines.periodontal.prepare.region import Region
from pipelines.periodontal.training.examples import UNLABELLED, Example
from pipelines.periodontal.vocabulary import Bytes, Floats, Landmark, Mask, Scene, Tissue

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class LabelledScan:
    region: Region
    masks: dict[int, Bytes]  # by B-scan: a `Tissue` for each of the source's samples

    def landmarks_mm(self) -> Floats:
        """(B-scans, landmarks, [position, optical depth]); NaN where no mask shows the landmark."""
        spacing = self.region.grid.spacing
        points = np.full((len(self.region.bands), len(Landmark), 2), np.nan)
        for b_scan, mask in self.masks.items():
            points[b_scan] = landmarks_in(mask)
        return np.asarray(points * (spacing.a_line_mm, spacing.depth_mm))

    def examples(self) -> list[Example]:
        points, examples = self.region.to_band(self.landmarks_mm()), []
        for b_scan, mask in self.masks.items():
            visibility = np.isfinite(points[b_scan, :, 0]).astype(float)
            visibility[Landmark.CEJ] = np.nan  # masks do not tell enamel from dentin
            if not visibility[Landmark.GUMLINE] and (mask == Tissue.BONE).any():
                visibility[Landmark.CREST] = np.nan
            labels = self.region.labels_to_band(
                np.where(is_labelled(mask), mask, np.uint8(UNLABELLED)), b_scan
            )
            bands = self.region.with_neighbours(np.array([b_scan]))[0]
            examples.append(Example(bands, labels, points[b_scan], visibility, Scene.MOUTH))
        return examples


def is_labelled(mask: Bytes) -> Mask:
    """People label only what they can see, so background under tissue means "unknown", not air."""
    is_tissue = mask != Tissue.BACKGROUND
    return np.asarray(is_tissue | ~np.logical_or.accumulate(is_tissue))


def held_out_patients(patients: Iterable[str], seed: int) -> set[str]:
    """A fifth of the patients, and at least one of two. Slices of one mouth are too alike to split."""
    shuffled = sorted(
        set(patients), key=lambda patient: hashlib.sha256(f"{seed} {patient}".encode()).digest()
    )
    return set(shuffled[: max(1, round(HELD_OUT_SHARE * len(shuffled)))] if len(shuffled) > 1 else [])
