"""A site's labelled scans, and the landmarks that their masks imply."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pipelines.images import Spacing
from pipelines.periodontal.prepare.region import Region
from pipelines.periodontal.segment.lines import Lines
from pipelines.periodontal.training.examples import UNLABELLED, Example
from pipelines.periodontal.vocabulary import Bytes, Floats, Landmark, Mask, Scene, Tissue

HELD_OUT_SHARE = 0.2
AGREEING_MM = 0.15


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


def landmarks_in(mask: Bytes) -> Floats:
    """(landmarks, [A-line, depth sample]): the ends of gum and bone that point to the bare tooth."""
    points = np.full((len(Landmark), 2), np.nan)
    gum, bone = (_largest_part(mask == tissue) for tissue in (Tissue.GINGIVA, Tissue.BONE))
    has_gum = gum.any(axis=0)
    bare_tooth = (mask == Tissue.TOOTH).any(axis=0) & ~has_gum
    if has_gum.any() and bare_tooth.any():
        rootward = 1 if np.flatnonzero(has_gum).mean() > np.flatnonzero(bare_tooth).mean() else -1
        for landmark, part in ((Landmark.GUMLINE, gum), (Landmark.CREST, bone)):
            if part.any():
                tip = np.flatnonzero(part.any(axis=0))[::rootward][0]
                points[landmark] = tip - rootward / 2, np.flatnonzero(part[:, tip]).mean()
    return points


def agreeing_masks(labels: Bytes, lines: Lines, spacing: Spacing) -> dict[int, Bytes]:
    """The masks that imply the gumline and the crest of `lines`, or no crest where those have none."""
    drawn = [Landmark.GUMLINE, Landmark.CREST]
    return {
        b_scan: labels[b_scan]
        for b_scan in np.flatnonzero(lines.seen(Landmark.GUMLINE)).tolist()
        if np.allclose(
            landmarks_in(labels[b_scan])[drawn, 0] * spacing.a_line_mm,
            lines.points_mm[b_scan, drawn, 0],
            atol=AGREEING_MM,
            equal_nan=True,
        )
    }


def held_out_patients(patients: Iterable[str], seed: int) -> set[str]:
    """A fifth of the patients, and at least one of two. Slices of one mouth are too alike to split."""
    shuffled = sorted(
        set(patients), key=lambda patient: hashlib.sha256(f"{seed} {patient}".encode()).digest()
    )
    return set(shuffled[: max(1, round(HELD_OUT_SHARE * len(shuffled)))] if len(shuffled) > 1 else [])


def _largest_part(inside: Mask) -> Mask:
    """A stray dab of the brush must not become the gumline."""
    parts, count = ndimage.label(inside, np.ones((3, 3)))
    return np.asarray(parts == np.bincount(parts[inside]).argmax()) if count else inside
