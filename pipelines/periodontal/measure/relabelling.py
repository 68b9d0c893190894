"""Make the tissue labels end where a reviewer put the lines. What nobody outlined is left unlabelled."""

import numpy as np

from pipelines.periodontal.measure.survey import Survey
from pipelines.periodontal.segment.lines import Lines
from pipelines.periodontal.vocabulary import Bytes, Indices, Landmark, Mask, Tissue

TOUCHING_PIXELS = 5  # 0.2 mm
STROKE_PIXELS = 3  # the thickness of tissue that is painted in
LONE_CREST_PIXELS = 8  # the length of the bone that marks a crest where none was segmented


def touches_bone(survey: Survey, lines: Lines) -> Mask:
    """For each B-scan, whether the network found bone at the crest or just beyond it."""
    labels, (column, row) = survey.segmentation.labels, _pixels(survey, lines)[:, Landmark.CREST].T
    rows = (row[:, None] + np.arange(-TOUCHING_PIXELS, TOUCHING_PIXELS + 1)).clip(0, labels.shape[1] - 1)
    columns = (column[:, None] + np.arange(TOUCHING_PIXELS + 1)).clip(0, labels.shape[2] - 1)
    near = labels[..., :: lines.rootward][
        np.arange(len(labels))[:, None, None], rows[..., None], columns[:, None]
    ]
    return np.asarray((near == Tissue.BONE).any(axis=(1, 2)) & lines.seen(Landmark.CREST))


def follow_lines(labels: Bytes, survey: Survey) -> None:
    """Change the bands' `labels` in place."""
    lines, bands = survey.lines, labels[..., :: survey.lines.rootward]
    pixels, has_gumline = _pixels(survey, lines), lines.seen(Landmark.GUMLINE)
    for b_scan in np.flatnonzero(lines.by_hand[:, Landmark.GUMLINE]):
        if has_gumline[b_scan]:
            _start_gum_at(bands[b_scan], pixels[b_scan, Landmark.GUMLINE, 0])
        else:
            bands[b_scan][bands[b_scan] == Tissue.GINGIVA] = Tissue.BACKGROUND
    for b_scan in np.flatnonzero(lines.by_hand[:, Landmark.CREST] & lines.seen(Landmark.CREST)):
        _start_bone_at(bands[b_scan], *pixels[b_scan, Landmark.CREST])


def _pixels(survey: Survey, lines: Lines) -> Indices:
    """(B-scans, landmarks, [column, row]) of the first pixel past each, in bands turned root to the right."""
    _, rows, columns = survey.segmentation.labels.shape
    column, row = np.moveaxis(np.nan_to_num(survey.region.to_band(lines.points_mm)), -1, 0)
    column = np.ceil(column if lines.rootward > 0 else columns - 1 - column)
    return np.stack([column.clip(0, columns - 1), row.round().clip(1, rows - 2)], axis=-1).astype(int)


def _start_gum_at(band: Bytes, column: int) -> None:
    before, beyond = band[:, :column], band[:, column:]
    before[before == Tissue.GINGIVA] = Tissue.TOOTH
    has_gum, is_tissue = (beyond == Tissue.GINGIVA).any(axis=0), beyond != Tissue.BACKGROUND
    missed = ~has_gum & (np.logical_or.accumulate(has_gum[::-1])[::-1] | ~has_gum.any())
    # The missed gum's surface is known, but not where it meets the tooth.
    beyond[(beyond == Tissue.TOOTH) & missed] = Tissue.BACKGROUND
    top = np.pad(is_tissue.argmax(axis=0), 1, mode="edge")
    rows, lowest_top = np.arange(len(band))[:, None], np.max([top[:-2], top[1:-1], top[2:]], axis=0)
    joining = missed | np.pad(missed[:-1], (1, 0))  # one column more, to reach gum that overhangs
    beyond[joining & (rows >= top[1:-1]) & (rows < lowest_top + STROKE_PIXELS)] = Tissue.GINGIVA


def _start_bone_at(band: Bytes, column: int, row: int) -> None:
    before, beyond = band[:, :column], band[:, column:]
    before[before == Tissue.BONE] = Tissue.GINGIVA
    is_bone, rows = beyond == Tissue.BONE, np.arange(len(band))[:, None]
    top, bottom = row - STROKE_PIXELS // 2, row + STROKE_PIXELS // 2
    bone_rows, bone_columns = np.nonzero(is_bone)
    is_tip = bone_columns <= bone_columns.min(initial=band.shape[1]) + TOUCHING_PIXELS
    # Bone that lies ahead of the crest is joined to it. Bone far above or below it was something else.
    if (is_tip & (np.abs(bone_rows - row) <= np.maximum(bone_columns, TOUCHING_PIXELS))).any():
        join = bone_columns[is_tip].max()
        joined_rows = bone_rows[bone_columns == join]
        tops, bottoms = np.linspace((top, bottom), (joined_rows.min(), joined_rows.max()), join + 1).T
        beyond[:, : join + 1][(rows >= np.floor(tops)) & (rows <= np.ceil(bottoms))] = Tissue.BONE
    else:
        beyond[is_bone | ((beyond == Tissue.GINGIVA) & (rows >= top))] = Tissue.BACKGROUND
        beyond[top : bottom + 1, :LONE_CREST_PIXELS] = Tissue.BONE
