"""Score networks against labelled B-scans."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipelines.periodontal.measure.labels import seen_labels, to_source
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.segment.network import Networks
from pipelines.periodontal.stages import survey_region
from pipelines.periodontal.training.labelled import LabelledScan, is_labelled
from pipelines.periodontal.vocabulary import Floats, Landmark, Tissue

CLOSE_MM = 0.5


@dataclass(frozen=True)
class Comparison:
    """Our values beside the true ones, with NaN where either has none."""

    ours_mm: Floats
    truth_mm: Floats

    @property
    def pairs_mm(self) -> tuple[Floats, Floats]:
        both = np.isfinite(self.ours_mm) & np.isfinite(self.truth_mm)
        return self.ours_mm[both], self.truth_mm[both]

    def figures(self) -> dict[str, float | None]:
        errors_mm, has_truth = np.abs(np.subtract(*self.pairs_mm)), np.isfinite(self.truth_mm)
        return {
            "labelled": int(has_truth.sum()),
            "answered_share": _ratio(len(errors_mm), has_truth.sum()),
            "mean_absolute_error_mm": _ratio(errors_mm.sum(), len(errors_mm)),
            "within_half_mm_share": _ratio(np.count_nonzero(errors_mm <= CLOSE_MM), len(errors_mm)),
            "answers_without_label": int(np.isfinite(self.ours_mm[~has_truth]).sum()),
        }


@dataclass(frozen=True)
class Scores:
    iou: dict[str, float | None]  # by tissue
    lines: dict[str, Comparison]  # the gumline, the crest, and their distance along the B-scan


def evaluate(scans: Iterable[LabelledScan], networks: Networks) -> Scores:
    """Masks are drawn on the unrectified frames, so positions are compared there."""
    confusion, ours, truth = np.zeros((len(Tissue), len(Tissue)), int), [], []
    for scan in scans:
        survey, labelled = survey_region(scan.region, networks, Calibration()), list(scan.masks)
        labels = to_source(seen_labels(survey), scan.region)
        for b_scan, mask in scan.masks.items():
            pairs = (mask * len(Tissue) + labels[b_scan])[is_labelled(mask)]
            confusion += np.bincount(pairs, minlength=confusion.size).reshape(confusion.shape)
        ours.append(survey.lines.points_mm[labelled, :, 0])
        truth.append(scan.landmarks_mm()[labelled, :, 0])
    union = confusion.sum(axis=0) + confusion.sum(axis=1) - confusion.diagonal()
    iou = {
        tissue.name.lower(): _ratio(confusion[tissue, tissue], union[tissue]) for tissue in list(Tissue)[1:]
    }
    gumline, crest = (
        np.stack([np.vstack(ours), np.vstack(truth)])[..., line]
        for line in (Landmark.GUMLINE, Landmark.CREST)
    )
    lines = {"gumline": gumline, "crest": crest, "distance": np.abs(crest - gumline)}
    return Scores(iou, {name: Comparison(*both) for name, both in lines.items()})


def _ratio(part: float | np.number, whole: float | np.number) -> float | None:
    return round(float(part / whole), 4) if whole else None
