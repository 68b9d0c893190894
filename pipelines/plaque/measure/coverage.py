"""The numbers: how much of the teeth, of each tooth and of the band at the gum is under plaque."""

from dataclasses import dataclass

import numpy as np

from pipelines.plaque.arrays import Bytes, Label, Mask, centre_of, distance_to, percent_of, seams
from pipelines.plaque.measure.aim import aim_at_middle
from pipelines.plaque.measure.draft import Draft
from pipelines.plaque.segment.frames import edge_of
from pipelines.teeth import Tooth

DELTA_R_LEVELS = (30, 70, 120)
_BAND_TOOTH_WIDTHS = 0.2
_LEAST_BAND_SHARE = 0.03  # of the tooth area; with less, the gum is hardly in view


@dataclass(frozen=True)
class ToothCoverage:
    key: str
    position: int  # from 1, left to right in the photo: not a dental number
    mask: Mask
    bqi: float
    centre_px: tuple[float, float]  # (x, y)
    whole: bool  # not cut by the photo's edge
    central: bool  # the photo is aimed at it
    number: Tooth | None  # a reviewer's
    named: str | None  # the source's number, if it is this tooth's
    off_centre: bool  # it has the source's number, and does not come near the picture's middle

    @property
    def name(self) -> str | None:
        return str(self.number) if self.number else self.named


@dataclass(frozen=True)
class Coverage:
    """Percentages, rounded as they are reported. Pixels are those of the working scale."""

    labels: Bytes
    bqi: float
    delta_r: dict[int, float]  # for each of DELTA_R_LEVELS
    gum_band: float | None
    teeth: tuple[ToothCoverage, ...]


def measure_coverage(draft: Draft) -> Coverage:
    tooth, plaque, dentition = draft.tooth, draft.labels == int(Label.PLAQUE), draft.dentition
    edge, middle = edge_of(dentition.picture), aim_at_middle(dentition.picture)
    teeth = tuple(
        ToothCoverage(
            key=dentition.identities[each].key,
            position=position,
            mask=mask,
            bqi=_reported(plaque, mask),
            centre_px=centre_of(mask),
            whole=not (mask & edge).any(),
            central=each == dentition.central,
            number=dentition.identities[each].number,
            named=(named := dentition.named if each == dentition.central else None),
            off_centre=named is not None and middle.px_to(mask) > middle.error_px,
        )
        for position, (each, mask) in enumerate(dentition.masks(tooth).items(), 1)
    )
    band = _gum_band(draft, teeth)
    return Coverage(
        labels=draft.labels,
        bqi=photo_bqi(draft),
        delta_r={
            level: _reported(plaque & (draft.segmentation.delta_r_percent > level), tooth)
            for level in DELTA_R_LEVELS
        },
        gum_band=_reported(plaque, band) if percent_of(band, tooth) >= 100 * _LEAST_BAND_SHARE else None,
        teeth=teeth,
    )


def photo_bqi(draft: Draft) -> float:
    return _reported(draft.labels == int(Label.PLAQUE), draft.tooth)


def _reported(plaque: Mask, area: Mask) -> float:
    return round(percent_of(plaque, area), 1)


def _gum_band(draft: Draft, teeth: tuple[ToothCoverage, ...]) -> Mask:
    """A photo has no scale, so the band's width follows that of the teeth."""
    tooth, recognition = draft.tooth, draft.segmentation.recognition
    if not teeth:
        return np.zeros_like(tooth)
    inward_px = distance_to(seams(draft.dentition.territory * tooth) & (recognition.core < 0))
    tooth_width_px = 2 * np.median([inward_px[each.mask].max() for each in teeth])
    gum = (recognition.gum > 0) & (recognition.tooth < 0) & (recognition.core < 0)
    return np.asarray(tooth & (distance_to(gum) <= _BAND_TOOTH_WIDTHS * tooth_width_px))
