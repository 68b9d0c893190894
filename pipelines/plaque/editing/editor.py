"""Turns one segmented photo and any edits into findings, or into a preview of them."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Self

from pipelines.editing import PHOTO_SIDE_PX, EditedView, EditError, LabelledImage
from pipelines.findings import EditingState, Findings
from pipelines.images import Context, Photo
from pipelines.plaque.arrays import Bytes, shrink_to_fit, size_of
from pipelines.plaque.editing.state import restore
from pipelines.plaque.editing.view import overlay_of, view_of
from pipelines.plaque.edits import NO_EDITS, Edits, Number, Step
from pipelines.plaque.measure import screening
from pipelines.plaque.measure.coverage import measure_coverage, photo_bqi
from pipelines.plaque.measure.draft import Draft, first_draft
from pipelines.plaque.measure.thresholds import recalibrate
from pipelines.plaque.report import algorithm_of, caveats_of, measurements_of, refused, report, report_refusal
from pipelines.plaque.segment.frames import with_blank_frame
from pipelines.plaque.segment.segmentation import Segmentation, with_threshold
from pipelines.plaque.settings import Settings

_KEPT_DRAFTS = 8
_MOST_SHIFT_RATIO, _SLACK_POINTS = 2, 1  # of another photo's BQI, against the corrected one's
_NOTHING_MARKED = "No tooth is marked; brush the teeth as clean, and then their plaque."


@dataclass(frozen=True)
class _Progress:
    threshold: float | None
    doubt: str | None  # screening's, at that threshold
    steps: tuple[Step, ...]
    draft: Draft


def reopen(photo: Photo, settings: Settings, context: Context, state: EditingState) -> "PlaqueEditor":
    segmentation, objection = restore(state, photo, settings)
    return PlaqueEditor(photo, segmentation, settings, context, objection)


class PlaqueEditor:
    """An answer never depends on what was asked before.

    With an `objection` of screening's, the photo can only be graded by hand.
    """

    def __init__(
        self,
        photo: Photo,
        segmentation: Segmentation,
        settings: Settings,
        context: Context,
        objection: str | None = None,
    ) -> None:
        self._photo, self._settings, self._context = photo, settings, context
        self._unedited = first_draft(segmentation, size_of(photo.rgb), context)
        self._objection = objection
        self._recent: tuple[_Progress, ...] = ()  # replaced whole, so that threads can share the editor

    def findings(self, edits: Edits) -> Findings:
        draft, refusal = self._apply(edits)
        recognition = draft.segmentation.recognition
        if refusal:
            findings = report_refusal(refusal, recognition, self._settings, self._context)
        else:
            findings = report(draft, self._settings, self._context, by_hand=edits.by_hand)
        return replace(findings, algorithm=algorithm_of(recognition, self._settings, edits))

    def labelled(self, edits: Edits, image: Photo) -> LabelledImage:
        findings = self.findings(edits)
        if findings.labels is None:
            raise EditError(findings.reason)
        rgb = with_blank_frame(image.rgb, self._unedited.segmentation.recognition.picture)
        variant = f"disclosed-{self._settings.disclosed}"
        return LabelledImage(Photo(rgb), {0: findings.labels}, findings.details["bqi"], variant)

    def preview(self, edits: Edits) -> EditedView:
        draft, refusal = self._apply(edits)
        coverage = None if refusal else measure_coverage(draft)
        measurements = (
            measurements_of(coverage, self._settings, self._context, by_hand=edits.by_hand)
            if coverage
            else refused(str(refusal), self._settings, self._context)
        )
        view = view_of(draft, coverage, self._threshold(edits)) | {
            "animal": self._context.animal,
            "caveats": caveats_of(draft, self._settings, self._context, by_hand=edits.by_hand),
        }
        return EditedView(measurements, view, overlay_of(draft))

    def picture(self, name: str, index: int = 0) -> Bytes:
        if (name, index) != ("photo", 0):
            raise EditError("A plaque result has one picture; ask for 'photo'.")
        return shrink_to_fit(self._photo.rgb, PHOTO_SIDE_PX)

    def series_threshold(self, edits: Edits) -> float:
        """For the `divergence_threshold` of the edits of the other photos of this one's series."""
        draft, refusal = self._apply(edits)
        if edits.by_hand:
            raise EditError("A photo that is graded by hand says nothing about the rest of its series.")
        if refusal:
            raise EditError(refusal)
        return recalibrate(draft.segmentation, draft.labels, self._threshold(edits))

    def unlikeness(self, edits: Edits, other: Self, before: Edits, after: Edits) -> str | None:
        own_points = self._shift_points(NO_EDITS, edits)
        if other._shift_points(before, after) > _MOST_SHIFT_RATIO * own_points + _SLACK_POINTS:
            return "It would change far more than the photo that you corrected."
        return self._unedited.segmentation.enamel.unlikeness(other._unedited.segmentation.enamel)

    def _shift_points(self, before: Edits, after: Edits) -> float:
        """Of the whole photo's BQI."""
        return abs(photo_bqi(self._apply(after)[0]) - photo_bqi(self._apply(before)[0]))

    def _threshold(self, edits: Edits) -> float:
        return edits.divergence_threshold or self._settings.divergence_threshold

    def _apply(self, edits: Edits) -> tuple[Draft, str | None]:
        """The draft, and the reason if it gives no number. A click or an undo costs at most one step."""
        if self._objection and not edits.by_hand:
            raise EditError(self._objection)
        recent = deque(self._recent, _KEPT_DRAFTS)
        usable = [
            each
            for each in recent
            if each.threshold == edits.divergence_threshold and each.steps == edits.steps[: len(each.steps)]
        ]
        if usable:
            progress = max(usable, key=lambda each: len(each.steps))
        else:
            recent.append(progress := self._start(edits.divergence_threshold))
        for step in edits.steps[len(progress.steps) :]:
            self._check_numbering(step)
            progress = replace(progress, steps=(*progress.steps, step), draft=progress.draft.after(step))
            recent.append(progress)
        self._recent = tuple(recent)
        if edits.by_hand:
            return progress.draft, None if progress.draft.labels.any() else _NOTHING_MARKED
        return progress.draft, progress.doubt or screening.lack_of_teeth(progress.draft)

    def _start(self, threshold: float | None) -> _Progress:
        """A threshold moves no outline, so every split and number holds with it and without it."""
        draft = self._unedited
        if threshold is None:
            return _Progress(None, None, (), draft)
        segmentation = with_threshold(draft.segmentation, threshold)
        draft = replace(draft, segmentation=segmentation, labels=segmentation.labels())
        return _Progress(
            threshold, screening.doubt(segmentation, self._settings.enamel_red_to_green), (), draft
        )

    def _check_numbering(self, step: Step) -> None:
        if self._context.animal and isinstance(step, Number) and step.tooth and step.tooth.numbering == "FDI":
            raise EditError("This patient is an animal; give the tooth its Triadan number.")
