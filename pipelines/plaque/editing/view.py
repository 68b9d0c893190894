"""What the review page draws over the photo."""

from string import ascii_uppercase
from typing import Any

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Label, Mask, seams, size_of
from pipelines.plaque.measure.coverage import Coverage
from pipelines.plaque.measure.draft import Draft
from pipelines.plaque.measure.grades import grade_of
from pipelines.plaque.panels import SEGMENTS
from pipelines.plaque.report import region_of, tooth_details
from pipelines.plaque.segment.frames import window_of
from pipelines.teeth import parse_tooth

_WHITE, _BLUE = (segment.colour for segment in SEGMENTS)
# By `Label`, then the lines. Clean tooth is faintly veiled, so that a flip to background shows.
_PALETTE = np.array(
    [
        (0, 0, 0, 0),
        (*_WHITE, 20),
        (*_BLUE, 130),
        (*_BLUE, 255),
        (0, 0, 0, 150),
        (*_WHITE, 255),
        (170, 170, 170, 255),
    ],
    np.uint8,
)
_PLAQUE_BORDER, _SHADOW, _OUTLINE, _LOOSE_BORDER = range(len(Label), len(_PALETTE))
# A step takes no Universal number, so the page converts them.
_FDI_BY_UNIVERSAL = {
    name: parse_tooth(name, "Universal").number for name in (*map(str, range(1, 33)), *ascii_uppercase[:20])
}


def overlay_of(draft: Draft) -> Bytes:
    """RGBA. An outline is white with a dark line inside it, to show on both gum and pale enamel."""
    ids = np.zeros_like(draft.labels)
    for each, mask in draft.dentition.masks(draft.tooth).items():
        ids += mask.view(np.uint8) * np.uint8(each)
    outline = seams(ids) & (ids > 0)
    plaque = draft.labels == int(Label.PLAQUE)
    inks = draft.labels.copy()
    inks[seams(outline.view(np.uint8)) & (ids > 0)] = _SHADOW
    loose = draft.tooth & (ids == 0)  # counts in the photo's BQI, but in no tooth's
    inks[seams(loose.view(np.uint8)) & loose] = _LOOSE_BORDER
    inks[seams(plaque.view(np.uint8)) & plaque] = _PLAQUE_BORDER
    inks[outline] = _OUTLINE
    return _PALETTE.take(inks, axis=0)


def view_of(draft: Draft, coverage: Coverage | None, divergence_threshold: float) -> dict[str, Any]:
    """`coverage` is None where the edits leave no number. Pixels are those of the source photo."""
    scale = np.divide(draft.source_size_px, size_of(draft.labels))
    teeth, positions = [], np.zeros_like(draft.labels)
    for tooth in coverage.teeth if coverage else ():
        positions += tooth.mask.view(np.uint8) * np.uint8(tooth.position)
        teeth.append(
            tooth_details(tooth, scale)
            | {
                "key": tooth.key,
                "region": region_of(tooth).key,
                "number": tooth.name,
                "number_from_source": tooth.named is not None,
                "inside_px": np.multiply(_innermost_px(tooth.mask), scale).round(2).tolist(),
            }
        )
    return {
        "size_px": list(draft.source_size_px),
        "bqi": coverage.bqi if coverage else None,
        "grade": grade_of(coverage.bqi) if coverage else None,
        "divergence_threshold": divergence_threshold,
        "teeth": teeth,
        "named_tooth": draft.dentition.named,
        "map_size_px": list(size_of(draft.labels)),
        "label_map": _runs(draft.labels),
        "position_map": _runs(positions),
        "fdi_by_universal": _FDI_BY_UNIVERSAL,
    }


def _runs(image: Bytes) -> dict[str, list[int]]:
    """Row after row. From these the page knows what lies under a click, which the overlay's lines hide."""
    flat = image.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    return {"starts": starts.tolist(), "values": flat[starts].tolist()}


def _innermost_px(mask: Mask) -> tuple[float, float]:
    """A point that is surely on the tooth, as its centre need not be."""
    rows, columns = window_of(mask)
    inward_px = cv2.distanceTransform(np.pad(mask[rows, columns], 1).view(np.uint8), cv2.DIST_L1, 3)
    x, y = cv2.minMaxLoc(inward_px)[3]
    return columns.start + x - 0.5, rows.start + y - 0.5
