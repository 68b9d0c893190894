"""Turns coverage, or the reason that there is none, into findings."""

from typing import Any

import numpy as np

from pipelines.findings import Algorithm, Concept, Findings, Measure, Measurement
from pipelines.images import Context
from pipelines.plaque.arrays import Bytes, Doubles, Size, size_of
from pipelines.plaque.correction import Draft
from pipelines.plaque.coverage import Coverage, ToothCoverage, measure_coverage
from pipelines.plaque.dentition import key_at
from pipelines.plaque.grades import grade_of
from pipelines.plaque.panels import SEGMENTS, overlay_panel, photo_panel
from pipelines.plaque.recognition import model_name
from pipelines.plaque.settings import Settings

_VERSION = "1"
_PHOTO = Concept("photo", "All visible teeth")
_NO_GUM = "The gum is not in view; include it in the photo to measure the band beside it."


def report(draft: Draft, settings: Settings, context: Context) -> Findings:
    coverage = measure_coverage(draft)
    photo = photo_panel(draft.segmentation.recognition.rgb)
    return Findings(
        algorithm=algorithm_of(settings),
        measurements=measurements_of(coverage, settings, context),
        details=_details(coverage, draft.source_size_px, settings),
        panels=(overlay_panel(photo, coverage, mark_central_tooth=context.tooth is not None), photo),
        labels=draft.source_labels(),
        segments=SEGMENTS,
        caveats=_caveats(settings, context),
    )


def report_refusal(reason: str, rgb: Bytes, settings: Settings, context: Context) -> Findings:
    return Findings(
        algorithm=algorithm_of(settings),
        measurements=refused(reason, settings, context),
        details={"bqi": None, "teeth": [], "disclosed": settings.disclosed},
        panels=(photo_panel(rgb),),
        caveats=_caveats(settings, context),
    )


def refused(reason: str, settings: Settings, context: Context) -> tuple[Measurement, ...]:
    region = _central_tooth(context.tooth) if context.tooth else _PHOTO
    return (Measurement(_bqi(settings), region, None, absent_reason=reason),)


def measurements_of(coverage: Coverage, settings: Settings, context: Context) -> tuple[Measurement, ...]:
    bqi = _bqi(settings)
    found = []
    if context.tooth:
        (central,) = (tooth for tooth in coverage.teeth if tooth.central)
        found.append(Measurement(bqi, _central_tooth(context.tooth), central.bqi))
    found.append(Measurement(bqi, _PHOTO, coverage.bqi))
    for tooth in coverage.teeth:
        name = f"Tooth {tooth.number}" if tooth.number else f"Tooth #{tooth.position} from the left"
        found.append(Measurement(bqi, Concept(tooth.key, name), tooth.bqi, tooth=tooth.number))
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


def _central_tooth(name: str) -> Concept:
    return Concept("central-tooth", f"Central tooth ({name})")


def _details(coverage: Coverage, size_px: Size, settings: Settings) -> dict[str, Any]:
    scale = np.divide(size_px, size_of(coverage.labels))
    return {
        "bqi": coverage.bqi,
        "grade": grade_of(coverage.bqi),
        "disclosed": settings.disclosed,
        **{f"delta_r{level}": percent for level, percent in coverage.delta_r.items()},
        "gum_band": coverage.gum_band,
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
    if tooth.number:
        details["number"] = str(tooth.number)
    return details


def algorithm_of(settings: Settings, reviewed_threshold: float | None = None) -> Algorithm:
    changed = settings.model_dump(exclude={"disclosed"}, exclude_defaults=True)
    if reviewed_threshold is not None:
        changed["divergence_threshold"] = reviewed_threshold
    calibration = ", ".join(f"{name} {value:g}" for name, value in sorted(changed.items()))
    return Algorithm("Gumline plaque", _VERSION, model_name(), calibration or None)


def _caveats(settings: Settings, context: Context) -> tuple[str, ...]:
    dye = {
        "yes": "Disclosed with dye: compare only with disclosed photos. None were available to validate on.",
        "no": "Not disclosed with dye: compare only with undisclosed photos.",
        "unknown": "It is not recorded whether the plaque was disclosed with dye.",
    }
    caveats = ("BQI includes fluorescing calculus.", dye[settings.disclosed])
    return (*caveats, "No animal photos were available to validate on.") if context.animal else caveats
