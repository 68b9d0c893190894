"""The tissue labels that are reported: only what the scan showed."""

import cv2
import numpy as np

from pipelines.periodontal.measure.relabelling import follow_lines
from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.prepare.batches import in_batches
from pipelines.periodontal.prepare.region import Region, shift_columns
from pipelines.periodontal.vocabulary import Bytes, Landmark, Tissue

FAINTEST_LABELLED = 35  # of 255


def seen_labels(survey: Survey) -> Bytes:
    """The bands' labels as deep as light came back, with bone only where its crest was traced."""
    labels = survey.segmentation.labels.copy()
    rows = np.arange(labels.shape[1], dtype=np.uint8)[:, None]

    def darken_batch(batch: slice) -> None:
        lit = np.stack([cv2.blur(band, (15, 7)) for band in survey.region.bands[batch]]) > FAINTEST_LABELLED
        labels[batch] *= rows <= (rows * lit).max(axis=1, keepdims=True)

    in_batches(darken_batch, len(labels))
    lacks_crest = ~survey.lines.seen(Landmark.CREST)
    labels[lacks_crest] *= labels[lacks_crest] != Tissue.BONE.value
    follow_lines(labels, survey)
    return labels


def to_source(labels: Bytes, region: Region) -> Bytes:
    """From the straightened bands back to the source's own samples."""
    depth_samples, a_lines = region.grid.source_shape
    volume = np.empty((len(labels), depth_samples, a_lines), np.uint8)
    # Copying whole rows is several times quicker than resizing in depth.
    row_numbers = np.arange(region.grid.rows, dtype=np.int32)[:, None]
    source_rows = cv2.resize(row_numbers, (1, depth_samples), interpolation=cv2.INTER_NEAREST_EXACT)

    def unbend_batch(batch: slice) -> None:
        for band, top_rows, frame in zip(labels[batch], region.top_rows[batch], volume[batch], strict=True):
            on_grid = shift_columns(band, -top_rows, region.grid.rows, cv2.INTER_NEAREST)
            widened = cv2.resize(on_grid, (a_lines, len(on_grid)), interpolation=cv2.INTER_NEAREST_EXACT)
            widened.take(source_rows.ravel().astype(int), axis=0, out=frame, mode="clip")

    in_batches(unbend_batch, len(labels))
    return volume
