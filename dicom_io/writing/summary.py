"""A result as one picture, for viewers that show neither segmentations nor reports."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from dicom_io.writing.outputs import NOT_A_DEVICE, Edition, RevisionStamp, describe
from pipelines.drawing import font
from pipelines.findings import Findings, KeyImage, Measurement, Panel, Points

_WIDTH_PX = 1280
_MARGIN_PX = 14
_PARTS = 11  # of the height. The top one is left empty: OHIF's cine bar covers it
_COLUMN_PX = (_WIDTH_PX - 3 * _MARGIN_PX) // 2
_MAX_PANEL_HEIGHT_PX = 620
_ROW_PX = 24
_DECIMALS = {"mm": 2, "%": 1}
_BACKGROUND, _TEXT, _QUIET, _AMBER = (14, 16, 20), (236, 238, 241), (156, 163, 175), (251, 191, 36)


def format_value(measurement: Measurement) -> str:
    if measurement.value is None:
        return "not measured"
    unit = measurement.measure.unit
    numbers = (each for each in (measurement.value, measurement.uncertainty) if each is not None)
    return f"{' ± '.join(f'{each:.{_DECIMALS[unit]}f}' for each in numbers)} {unit}"


def draw_summary(edition: Edition, findings: Findings, title: str) -> tuple[NDArray[np.uint8], Points]:
    """The picture, and the outline of the main panel on it."""
    headline, *others = findings.measurements
    notes = (*findings.caveats, f"{describe(findings.algorithm)}. {NOT_A_DEVICE}")
    value = "WITHDRAWN" if edition.revision.withdrawal else format_value(headline)
    head = [
        _heading(title, edition.revision.heading),
        _text(f"{headline.measure.name}: {value}", 30, _TEXT, bold=True),
        _text(findings.reason, 20, _AMBER) if findings.reason else _text(headline.region.name, 17, _QUIET),
    ]
    panels = [_panel(panel) for panel in findings.panels]
    blocks = [
        *head,
        *_in_pairs(panels),
        *_in_pairs([_value_table(half) for half in _halves(others) if half]),
        _text("\n".join(notes), 14, _QUIET),
    ]
    top_px = _height_px(blocks) // (_PARTS - 1)
    picture = _blank(_WIDTH_PX, top_px + _height_px(blocks))
    left, top = _MARGIN_PX, top_px + _height_px(head)
    for block in blocks:
        picture.paste(block, (_MARGIN_PX, top_px))
        top_px += block.height + _MARGIN_PX
    right, bottom = left + _COLUMN_PX, top + (panels[0].height if panels else 0)
    return np.asarray(picture), ((left, top), (right, top), (right, bottom), (left, bottom), (left, top))


def with_heading(summary: NDArray[np.uint8], title: str, revision: RevisionStamp) -> NDArray[np.uint8]:
    """The same picture, for another revision."""
    picture = Image.fromarray(summary)
    picture.paste(_heading(title, revision.heading), (_MARGIN_PX, picture.height // _PARTS))
    return np.asarray(picture)


def with_label_space(image: KeyImage, label: str, caveats: Sequence[str]) -> KeyImage:
    """OHIF writes a line's value to its right, where the viewport would cut it off."""
    rows, columns, _ = image.rgb.shape
    picture = _blank(2 * columns, rows)
    picture.paste(Image.fromarray(image.rgb))
    words = _text(
        f"{label}\n{image.caption}", max(8, columns // 36), _QUIET, width_px=max(8, columns - 2 * _MARGIN_PX)
    )
    notes = _text("\n".join(caveats), max(7, columns // 48), _QUIET, width_px=words.width)
    picture.paste(notes, (columns + _MARGIN_PX, rows - notes.height - _MARGIN_PX))
    picture.paste(words, (columns + _MARGIN_PX, _MARGIN_PX))
    return replace(image, rgb=np.asarray(picture))


def _height_px(blocks: Sequence[Image.Image]) -> int:
    return sum(block.height + _MARGIN_PX for block in blocks)


def _blank(width_px: int, height_px: int) -> Image.Image:
    return Image.new("RGB", (width_px, height_px), _BACKGROUND)


def _text(
    words: str,
    size_px: int,
    colour: tuple[int, int, int],
    *,
    bold: bool = False,
    width_px: int = _WIDTH_PX - 2 * _MARGIN_PX,
) -> Image.Image:
    characters = int(
        width_px / (size_px * (0.62 if bold else 0.56))
    )  # the font's mean advance, with room to spare
    lines = [line for paragraph in words.splitlines() for line in textwrap.wrap(paragraph, characters)]
    line_px = round(1.35 * size_px)
    block = _blank(width_px, line_px * len(lines))
    for index, line in enumerate(lines):
        ImageDraw.Draw(block).text((0, index * line_px), line, colour, font(size_px, bold=bold))
    return block


def _heading(title: str, revision: str) -> Image.Image:
    block = _text(title, 20, _QUIET)
    ImageDraw.Draw(block).text((block.width, 0), revision, _AMBER, font(20), anchor="ra")
    return block


def _panel(panel: Panel) -> Image.Image:
    picture = Image.fromarray(panel.rgb)
    if picture.width > _COLUMN_PX or picture.height > _MAX_PANEL_HEIGHT_PX:
        picture = ImageOps.contain(picture, (_COLUMN_PX, _MAX_PANEL_HEIGHT_PX))
    caption = _text(panel.caption, 14, _QUIET, width_px=_COLUMN_PX)
    block = _blank(_COLUMN_PX, picture.height + 6 + caption.height)
    block.paste(picture)
    block.paste(caption, (0, picture.height + 6))
    return block


def _value_table(measurements: Sequence[Measurement]) -> Image.Image:
    block = _blank(_COLUMN_PX, _ROW_PX * len(measurements))
    draw = ImageDraw.Draw(block)
    for row, measurement in enumerate(measurements):
        label = textwrap.shorten(
            f"{measurement.measure.name} · {measurement.region.name}", 64, placeholder="…"
        )
        draw.text((0, row * _ROW_PX), label, _QUIET, font(14))
        draw.text(
            (_COLUMN_PX - _MARGIN_PX, row * _ROW_PX), format_value(measurement), _TEXT, font(15), anchor="ra"
        )
    return block


def _halves(measurements: Sequence[Measurement]) -> tuple[Sequence[Measurement], Sequence[Measurement]]:
    middle = (len(measurements) + 1) // 2
    return measurements[:middle], measurements[middle:]


def _in_pairs(blocks: Sequence[Image.Image]) -> list[Image.Image]:
    rows = []
    for first in range(0, len(blocks), 2):
        pair = blocks[first : first + 2]
        row = _blank(_WIDTH_PX - 2 * _MARGIN_PX, max(block.height for block in pair))
        for column, block in enumerate(pair):
            row.paste(block, (column * (_COLUMN_PX + _MARGIN_PX), 0))
        rows.append(row)
    return rows
