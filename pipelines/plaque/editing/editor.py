"""Turns one segmented photo and any edits into findings, or into a preview of them."""

from collections import deque
from dataclasses import dataclass, replace

from pipelines.editing import PHOTO_SIDE_PX, EditError, Preview
from pipelines.findings import Findings
from pipelines.images import Context, Photo
from pipelines.plaque.arrays import Bytes, shrink_to_fit, size_of
from pipelines.plaque.editing.view import overlay_of, view_of
from pipelines.plaque.edits import Edits, Number, Step
from pipelines.plaque.fitting.calibration import recalibrate
from pipelines.plaque.measure import screening
from pipelines.plaque.measure.coverage import measure_coverage
from pipelines.plaque.measure.draft import Draft, first_draft
from pipelines.plaque.report import algorithm_of, caveats_of, measurements_of, refused, report, report_refusal
from pipelines.plaque.segment.enamel import Enamel
from pipelines.plaque.segment.frames import with_blank_frame
from pipelines.plaque.segment.segmentation import Segmentation, with_threshold
from pipelines.plaque.settings import Settings

_KEPT_DRAFTS = 8
_NOTHING_MARKED = "No tooth is marked; brush the teeth as clean, and then their plaque."


@dataclass(frozen=True)
class _Progress:
    threshold: float | None
    doubt: str | None  # screening's, at that threshold
    steps: tuple[Step, ...]
    draft: Draft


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
        if refusal:
            findings = report_refusal(
                refusal, draft.segmentation.recognition.rgb, self._settings, self._context
            )
        else:
            findings = report(draft, self._settings, self._context, by_hand=edits.by_hand)
        return replace(findings, algorithm=algorithm_of(self._settings, edits))

    def preview(self, edits: Edits) -> Preview:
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
        return Preview(measurements, view, overlay_of(draft))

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

    @property
    def enamel(self) -> Enamel:
        return self._unedited.segmentation.enamel

    def photo_without_frame_text(self) -> Bytes:
        return with_blank_frame(self._photo.rgb, self._unedited.segmentation.recognition.picture)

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
