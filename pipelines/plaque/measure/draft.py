"""Applies a reviewer's steps to a segmentation."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipelines.editing import EditError
from pipelines.images import Context
from pipelines.plaque.arrays import Bytes, Label, Mask, Pixel, Size, patch_at, size_of, with_value
from pipelines.plaque.edits import Brush, Flip, Merge, Number, Place, Point, Split, Step
from pipelines.plaque.measure.dentition import Dentition, find_dentition
from pipelines.plaque.segment.segmentation import Segmentation, enlarged_labels

_CERTAIN = 3.0  # a score


@dataclass(frozen=True)
class Draft:
    """A photo after some steps, at the working scale. Editors keep drafts, so no array is ever changed."""

    segmentation: Segmentation  # before the steps
    labels: Bytes
    flipped: Mask
    dentition: Dentition
    source_size_px: Size

    @property
    def tooth(self) -> Mask:
        return self.labels > 0

    def source_labels(self) -> Bytes:
        tooth_score, plaque_score = (
            np.where(self.flipped, np.where(holds, np.float32(_CERTAIN), np.float32(-_CERTAIN)), score)
            for holds, score in (
                (self.tooth, self.segmentation.tooth_score),
                (self.labels == Label.PLAQUE, self.segmentation.plaque_score),
            )
        )
        return enlarged_labels(tooth_score, plaque_score, self.source_size_px)

    def after(self, step: Step) -> "Draft":
        match step:
            case Flip() | Brush():
                region = self.region_of(step) if isinstance(step, Flip) else self._swept_by(step)
                labels = with_value(self.labels, region, Label[step.to.upper()])
                return replace(self, labels=labels, flipped=self.flipped | region)
            case Merge():
                first, second = self._pixel(step.first_px), self._pixel(step.second_px)
                dentition = self.dentition.merged(self.tooth, first, second)
            case Split():
                line_px = np.multiply(step.line_px, size_of(self.labels)) / self.source_size_px
                dentition = self.dentition.split(self.tooth, line_px)
            case Number():
                dentition = self.dentition.numbered(self.tooth, self._pixel(step.at_px), step.tooth)
            case Place():
                dentition = self.dentition.placed(self.tooth, self._pixel(step.at_px))
        return replace(self, dentition=dentition)

    def region_of(self, flip: Flip) -> Mask:
        pixel, superpixels = self._pixel(flip.at_px), self.segmentation.superpixels
        alike = self.labels == self.labels[pixel]
        return patch_at(alike if flip.whole_patch else alike & (superpixels == superpixels[pixel]), pixel)

    def _swept_by(self, brush: Brush) -> Mask:
        scale = np.divide(size_of(self.labels), self.source_size_px)
        points_px = np.floor(np.multiply((brush.line_px[0], *brush.line_px), scale)).astype(np.int32)
        width_px = np.clip(round(2 * brush.radius_px * scale.mean()), 1, 2 * sum(self.labels.shape))
        canvas = np.zeros_like(self.labels)
        cv2.polylines(canvas, [points_px], isClosed=False, color=1, thickness=int(width_px))
        return np.asarray(canvas.view(bool) & (self.tooth if brush.teeth_only else True))

    def _pixel(self, point_px: Point) -> Pixel:
        return _working_pixel(point_px, self.source_size_px, self.labels)


def _working_pixel(point_px: Point, source_size_px: Size, labels: Bytes) -> Pixel:
    (x, y), (columns, rows) = point_px, source_size_px
    if not (0 <= x < columns and 0 <= y < rows):
        raise EditError(f"The point ({x:g}, {y:g}) is outside the photo; choose one inside it.")
    return int(y * labels.shape[0] // rows), int(x * labels.shape[1] // columns)


def first_draft(segmentation: Segmentation, source_size_px: Size, context: Context) -> Draft:
    labels = segmentation.labels()
    point_px = context.tooth_at_px if context.tooth else None
    named_at = point_px and _working_pixel(point_px, source_size_px, labels)
    dentition = find_dentition(segmentation.recognition, labels > 0, context.tooth, named_at)
    return Draft(segmentation, labels, np.zeros(labels.shape, bool), dentition, source_size_px)
