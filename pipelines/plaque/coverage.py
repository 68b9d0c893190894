"""The numbers: how much of the teeth, of each tooth and of the band at the gum is under plaque."""

from dataclasses import dataclass

import numpy as np

from pipelines.plaque.arrays import Bytes, Label, Mask, distance_to, percent_of, seams
from pipelines.plaque.frames import window_of
from pipelines.plaque.segmentation import Segmentation
from pipelines.plaque.separation import separate_teeth

DELTA_R_LEVELS = (30, 70, 120)
_BAND_TOOTH_WIDTHS = 0.2
_MOST_OFF_MIDDLE_WIDTHS = 0.2  # enough for a wire or a glint over the middle
_LEAST_BAND_SHARE = 0.03  # of the tooth area; with less, the gum is hardly in view


@dataclass(frozen=True)
class Tooth:
    position: int  # from 1, left to right in the photo: not a dental number
    mask: Mask
    bqi: float
    centre_px: tuple[float, float]  # (x, y)
    whole: bool  # not cut by the photo's edge


@dataclass(frozen=True)
class Coverage:
    """Percentages, rounded as they are reported. Pixels are those of the working scale."""

    labels: Bytes
    bqi: float
    delta_r: dict[int, float]  # for each of DELTA_R_LEVELS
    gum_band: float | None
    teeth: tuple[Tooth, ...]
    central_tooth: Tooth | None


def measure_coverage(segmentation: Segmentation) -> Coverage:
    labels = segmentation.labels()
    tooth, plaque = labels != Label.BACKGROUND, labels == Label.PLAQUE
    picture = segmentation.recognition.picture
    edge = seams(np.pad(picture, 1).view(np.uint8))[1:-1, 1:-1]
    numbers = separate_teeth(tooth, segmentation.recognition.core, edge)
    masks = [mask for number in range(1, numbers.max() + 1) if (mask := numbers == number).any()]
    teeth = tuple(_measure_tooth(position, mask, plaque, edge) for position, mask in enumerate(masks, 1))
    band = _gum_band(segmentation, tooth, numbers, teeth)
    return Coverage(
        labels=labels,
        bqi=_reported(plaque, tooth),
        delta_r={
            level: _reported(plaque & (segmentation.delta_r_percent > level), tooth)
            for level in DELTA_R_LEVELS
        },
        gum_band=_reported(plaque, band) if percent_of(band, tooth) >= 100 * _LEAST_BAND_SHARE else None,
        teeth=teeth,
        central_tooth=_central_tooth(teeth, picture),
    )


def _reported(plaque: Mask, area: Mask) -> float:
    return round(percent_of(plaque, area), 1)


def _measure_tooth(position: int, mask: Mask, plaque: Mask, edge: Mask) -> Tooth:
    x, y = (
        float(np.average(np.arange(len(counts)) + 0.5, weights=counts))
        for counts in (mask.sum(0), mask.sum(1))
    )
    return Tooth(position, mask, _reported(plaque, mask), (x, y), whole=not (mask & edge).any())


def _central_tooth(teeth: tuple[Tooth, ...], picture: Mask) -> Tooth | None:
    """None if no tooth reaches the middle. A crown or a gap is there, and no neighbour may take its name."""
    if not teeth:
        return None
    y, x = ((side.start + side.stop - 1) / 2 for side in window_of(picture))
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    from_middle_px = np.hypot(rows - y, columns - x, dtype=np.float32)
    nearest = min(teeth, key=lambda each: from_middle_px[each.mask].min())
    width_px = 2 * distance_to(~nearest.mask).max()
    return nearest if from_middle_px[nearest.mask].min() <= _MOST_OFF_MIDDLE_WIDTHS * width_px else None


def _gum_band(segmentation: Segmentation, tooth: Mask, numbers: Bytes, teeth: tuple[Tooth, ...]) -> Mask:
    """A photo has no scale, so the band's width follows that of the teeth."""
    if not teeth:
        return np.zeros_like(tooth)
    recognition = segmentation.recognition
    inward_px = distance_to(seams(numbers) & (recognition.core < 0))
    tooth_width_px = 2 * np.median([inward_px[each.mask].max() for each in teeth])
    gum = (recognition.gum > 0) & (recognition.tooth < 0) & (recognition.core < 0)
    return np.asarray(tooth & (distance_to(gum) <= _BAND_TOOTH_WIDTHS * tooth_width_px))
