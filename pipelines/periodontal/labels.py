"""The tissue labels that are reported: only what the scan showed."""

import cv2
import numpy as np

from pipelines.periodontal.region import Region, shift_columns
from pipelines.periodontal.relabelling import follow_lines
from pipelines.periodontal.survey import Survey
from pipelines.periodontal.vocabulary import Bytes, Landmark, Tissue

FAINTEST_LABELLED = 35  # of 255


def seen_labels(survey: Survey) -> Bytes:
    """The bands' labels as deep as light came back, with bone only where its crest was traced."""
    labels = survey.segmentation.labels.copy()
    rows = np.arange(labels.shape[1], dtype=np.uint8)[:, None]
    for band, band_labels, has_bone in zip(
        survey.region.bands, labels, survey.lines.seen(Landmark.CREST), strict=True
    ):
        deepest_lit = (rows * (cv2.blur(band, (15, 7)) > FAINTEST_LABELLED)).max(axis=0)
        band_labels *= rows <= deepest_lit
        if not has_bone:
            band_labels[band_labels == Tissue.BONE] = Tissue.BACKGROUND
    follow_lines(labels, survey)
    return labels


def to_source(labels: Bytes, region: Region) -> Bytes:
    """From the straightened bands back to the source's own samples."""
    depth_samples, a_lines = region.grid.source_shape
    volume = np.empty((len(labels), depth_samples, a_lines), np.uint8)
    for band, top_rows, frame in zip(labels, region.top_rows, volume, strict=True):
        on_grid = shift_columns(band, -top_rows, region.grid.rows, cv2.INTER_NEAREST)
        cv2.resize(on_grid, (a_lines, depth_samples), frame, interpolation=cv2.INTER_NEAREST_EXACT)
    return volume
