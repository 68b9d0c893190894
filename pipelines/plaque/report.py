"""Turns coverage, or the reason that there is none, into findings."""

from typing import Any

import numpy as np

from pipelines.findings import Algorithm, Concept, Findings, Measure, Measurement
from pipelines.images import Context
from pipelines.plaque.arrays import Doubles, Size, size_of
from pipelines.plaque.edits import NO_EDITS, Edits
from pipelines.plaque.measure.coverage import Coverage, ToothCoverage, measure_coverage
from pipelines.plaque.measure.dentition import key_at
from pipelines.plaque.measure.draft import Draft
from pipelines.plaque.measure.grades import grade_of
from pipelines.plaque.panels import SEGMENTS, overlay_panel, photo_panel
from pipelines.plaque.segment.light import is_surely_fluorescence
from pipelines.plaque.segment.recognition import Recognition
from pipelines.plaque.settings import Settings
from pipelines.plaque.visits import NAMED_TOOTH_KEY, PHOTO_KEY

_VERSION = "2"
_PHOTO = Concept(PHOTO_KEY, "All visible teeth")
_NO_GUM = "The gum is not in view; include it in the photo to measure the band beside it."
_BY_HAND = "GRADED BY HAND: a clinician answers for these outlines, which Gumline has not checked."
_LIGHT_AS_TOLD = "The picture alone leaves its light in doubt; it is taken for fluorescence, as was stated."


def report(draft: Draft, settings: Settings, context: Context, *, by_hand: bool = False) -> Findings:
    coverage = measure_coverage(draft)
    photo = photo_panel(draft.segmentation.recognition.rgb)
    return Findings(
        algorithm=algorithm_of(draft.segmentation.recognition, settings),
        measurements=measurements_of(coverage, settings, context, by_hand=by_hand),
        details=_details(coverage, draft.source_size_px, settings, by_hand=by_hand),
        panels=(overlay_panel(photo, coverage), photo),
        labels=draft.source_labels(),
        segments=SEGMENTS,
        caveats=caveats_of(draft, settings, context, by_hand=by_hand),
    )


def report_refusal(reason: str, recognition: Recognition, settings: Settings, context: Context) -> Findings:
    return Findings(
        algorithm=algorithm_of(recognition, settings),
        measurements=refused(reason, settings, context),
        details={"bqi": None, "teeth": [], "disclosed": settings.disclosed},
        panels=(photo_panel(recognition.rgb),),
        caveats=_caveats(settings, context),
    )


def refused(reason: str, settings: Settings, context: Context) -> tuple[Measurement, ...]:
    region = _named_tooth(context.tooth) if context.tooth else _PHOTO
    return (Measurement(_bqi(settings), region, None, absent_reason=reason),)


def measurements_of(
    coverage: Coverage, settings: Settings, context: Context, *, by_hand: bool
) -> tuple[Measurement, ...]:
    """The named tooth leads. While it is unknown which one that is, the whole photo does."""
    bqi = _bqi(settings)
    found = [Measurement(bqi, _PHOTO, coverage.bqi)]
    if context.tooth and not any(tooth.named for tooth in coverage.teeth):
        question = (
            f"It is not certain which tooth is {context.tooth};"
            " point to it on the review page, or with x and y in the manifest."
        )
        found.append(Measurement(bqi, _named_tooth(context.tooth), None, absent_reason=question))
    for tooth in coverage.teeth:
        measurement = Measurement(bqi, region_of(tooth), tooth.bqi, tooth=tooth.number)
        found.insert(0 if tooth.named else len(found), measurement)
    if by_hand:  # the rest need colours and a gum that no reviewer sees or corrects
        return tuple(found)
    for level, percent in coverage.delta_r.items():
        measure = _measure(f"delta-r{level}", f"Tooth area with ΔR above {level}", settings)
        found.append(Measurement(measure, _PHOTO, percent))
    band = _measure("gum-band", "Plaque coverage of the band at the gum", settings)
    if coverage.gum_band is None:
        return (*found, Measurement(band, _PHOTO, None, absent_reason=_NO_GUM))
    return (*found, Measurement(band, _PHOTO, coverage.gum_band))


def _bqi(settings: Settings) -> Measure:
    return _measure("bqi", "Plaque coverage (BQI)", settings)


def _measure(key: str, name: str, settings: Settings) -> Measure:
    """Dye gives far higher values. With codes for each state of disclosure, no chart can pool them."""
    if settings.disclosed == "yes":
        return Measure(f"{key}-dyed", f"{name}, disclosed", "%")
    if settings.disclosed == "no":
        return Measure(f"{key}-nodye", f"{name}, not disclosed", "%")
    return Measure(key, name, "%")


def region_of(tooth: ToothCoverage) -> Concept:
    if tooth.named:
        return _named_tooth(tooth.named)
    return Concept(tooth.key, f"Tooth {tooth.number or f'#{tooth.position} from the left'}")


def _named_tooth(name: str) -> Concept:
    return Concept(NAMED_TOOTH_KEY, f"Tooth {name}")


def _details(coverage: Coverage, size_px: Size, settings: Settings, *, by_hand: bool) -> dict[str, Any]:
    scale = np.divide(size_px, size_of(coverage.labels))
    return {
        "bqi": coverage.bqi,
        "grade": grade_of(coverage.bqi),
        "disclosed": settings.disclosed,
        **{f"delta_r{level}": None if by_hand else percent for level, percent in coverage.delta_r.items()},
        "gum_band": None if by_hand else coverage.gum_band,
        "graded_by_hand": by_hand,
        "teeth": [tooth_details(tooth, scale) for tooth in coverage.teeth],
    }


def tooth_details(tooth: ToothCoverage, source_scale: Doubles) -> dict[str, Any]:
    details = {
        "position": tooth.position,
        "bqi": tooth.bqi,
        "grade": grade_of(tooth.bqi),
        "central": tooth.central,
        "whole": tooth.whole,
        "centre_px": np.multiply(tooth.centre_px, source_scale).round().astype(int).tolist(),
    }
    if tooth.key != key_at(tooth.position):
        details["key"] = tooth.key
    if tooth.name:
        details["number"] = tooth.name
    if tooth.off_centre:
        details["off_centre"] = True
    return details


def algorithm_of(recognition: Recognition, settings: Settings, edits: Edits = NO_EDITS) -> Algorithm:
    changed = settings.model_dump(exclude={"disclosed"}, exclude_defaults=True)
    if edits.divergence_threshold is not None:
        changed["divergence_threshold"] = edits.divergence_threshold
    calibration = ", ".join(f"{name} {value:g}" for name, value in sorted(changed.items()))
    name = "Gumline plaque (graded by hand)" if edits.by_hand else "Gumline plaque"
    return Algorithm(name, _VERSION, recognition.prediction.model, calibration or None)


def caveats_of(draft: Draft, settings: Settings, context: Context, *, by_hand: bool) -> tuple[str, ...]:
    if by_hand:
        return (_BY_HAND, *_caveats(settings, context))
    doubts = () if is_surely_fluorescence(draft.segmentation.recognition) else (_LIGHT_AS_TOLD,)
    return (*doubts, *_caveats(settings, context))


def _caveats(settings: Settings, context: Context) -> tuple[str, ...]:
    dye = {
        "yes": "Disclosed with dye: compare only with disclosed photos. None were available to validate on.",
        "no": "Not disclosed with dye: compare only with undisclosed photos.",
        "unknown": "It is not recorded whether the plaque was disclosed with dye.",
    }
    caveats = ("BQI includes fluorescing calculus.", dye[settings.disclosed])
    return (*caveats, "No animal photos were available to validate on.") if context.animal else caveats
