"""A visit's results as a one-page PDF, and that PDF as a DICOM instance."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import highdicom as hd
from pydicom import Dataset, uid
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Image, KeepInFrame, Paragraph, SimpleDocTemplate, Spacer, Table

from dicom_io.elements import assign, text
from dicom_io.header import patient_name
from dicom_io.writing.outputs import NOT_A_DEVICE, Edition, RevisionStamp, describe
from pipelines.drawing import font

_SERIES_NUMBER = 9005
_MARGIN_PT = 36
_WIDTH_PT, _HEIGHT_PT = (side - 2 * _MARGIN_PT - 12 for side in A4)  # the page's frame pads each side by 6

_REGULAR = TTFont("Regular", font(10).path)
# PDF readers supply these fonts themselves. Each is paired with an encoding that has the same characters.
_EAST_ASIAN_FONTS = {"HeiseiKakuGo-W5": "shift_jis", "HYGothic-Medium": "euc_kr", "STSong-Light": "gbk"}
for _font in (_REGULAR, TTFont("Bold", font(10, bold=True).path), *map(UnicodeCIDFont, _EAST_ASIAN_FONTS)):
    pdfmetrics.registerFont(_font)


@dataclass(frozen=True)
class Card:
    """One result on the page."""

    picture: Path | None  # a JPEG
    title: str
    value: str
    lines: Sequence[str]


def draw_pdf(edition: Edition, overall: Sequence[str], cards: Sequence[Card], notes: Sequence[str]) -> bytes:
    source = edition.header.dataset()
    patient = edition.header.patient
    name = patient_name(source)
    born = text(source, "PatientBirthDate")
    facts = {
        "Patient ID": f"{patient.id} ({patient.issuer})" if patient.issuer else patient.id,
        "Born": born and f"{born[:4]}-{born[4:6]}-{born[6:]}",
        "Species": text(source, "PatientSpeciesDescription"),
        "Visit": (edition.header.acquired or "")[:10],
        "Accession": text(source, "AccessionNumber"),
    }
    footer = (*notes, *(f"{describe(algorithm)}." for algorithm in edition.algorithms), NOT_A_DEVICE)
    story = [
        _paragraph("Gumline visit report", 17, "Bold"),
        _paragraph(_standing(edition.revision), 10, colour="#b45309"),
        Spacer(0, 8),
        _paragraph(name if _is_printable(name) else "(The name is in this file's title.)", 12),
        _paragraph("   ·   ".join(f"{label}: {value}" for label, value in facts.items() if value), 9),
        Spacer(0, 10),
        *(_paragraph(sentence, 9, "Bold") for sentence in overall),
        *([_grid(cards)] if cards else []),
        Spacer(0, 8),
        *(_paragraph(note, 7, colour="#555555") for note in footer),
    ]
    pdf = BytesIO()
    margins: dict[str, Any] = dict.fromkeys(
        ("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN_PT
    )
    document = SimpleDocTemplate(
        pdf, pagesize=A4, title=f"Gumline visit report: {name}", author="Gumline", **margins
    )
    document.build([KeepInFrame(_WIDTH_PT, _HEIGHT_PT, story, mode="shrink")])
    return pdf.getvalue()


def encode_pdf(edition: Edition, pdf: bytes) -> Dataset:
    """The Encapsulated PDF IOD (PS3.3 A.45.1)."""
    identity = edition.identity("summary", _SERIES_NUMBER)
    equipment = identity.pop("contributing_equipment")
    document = hd.SOPClass(
        study_instance_uid=edition.header.study_uid,
        sop_class_uid=uid.EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **identity,
    )
    assign(
        document,
        ContributingEquipmentSequence=equipment,
        ConversionType="WSD",
        AcquisitionDateTime="",
        BurnedInAnnotation="YES",
        DocumentTitle=document.SeriesDescription,
        ConceptNameCodeSequence=[],
        MIMETypeOfEncapsulatedDocument="application/pdf",
        EncapsulatedDocument=pdf + bytes(len(pdf) % 2),
        EncapsulatedDocumentLength=len(pdf),
    )
    return edition.complete(document)


def _standing(revision: RevisionStamp) -> str:
    signers = ", ".join(f"{each.name} on {each.at:%Y-%m-%d}" for each in revision.signatures)
    return f"{revision.heading} by {signers}" if signers else revision.heading


def _grid(cards: Sequence[Card]) -> Table:
    columns = max(2, math.ceil(math.sqrt(0.85 * len(cards))))
    width_pt = _WIDTH_PT / columns
    cells = [_card(card, width_pt - 8, size_pt=8 if columns < 4 else 6) for card in cards]
    cells += [[]] * (-len(cells) % columns)
    rows = [cells[first : first + columns] for first in range(0, len(cells), columns)]
    everywhere = ((0, 0), (-1, -1))
    style = [
        ("VALIGN", *everywhere, "TOP"),
        ("LEFTPADDING", *everywhere, 0),
        ("BOTTOMPADDING", *everywhere, 8),
    ]
    return Table(rows, colWidths=width_pt, style=style, hAlign="LEFT")


def _card(card: Card, width_pt: float, size_pt: float) -> list[Flowable]:
    pictures = (
        [Image(card.picture, width_pt, 0.62 * width_pt, kind="bound", hAlign="LEFT")] if card.picture else []
    )
    return [
        *pictures,
        Spacer(0, 3),
        _paragraph(card.title, size_pt, colour="#555555"),
        _paragraph(card.value, size_pt + 1, "Bold"),
        *(_paragraph(line, size_pt - 0.5) for line in card.lines),
    ]


def _paragraph(words: str, size_pt: float, font_name: str = "Regular", colour: str = "#111111") -> Paragraph:
    style = ParagraphStyle(
        "text", fontName=font_name, fontSize=size_pt, leading=1.3 * size_pt, textColor=HexColor(colour)
    )
    markup = (
        f'<font name="{other}">{character}</font>' if (other := _other_font(character)) else escape(character)
        for character in words
    )
    return Paragraph("".join(markup), style)


def _other_font(character: str) -> str | None:
    if ord(character) in _REGULAR.face.charToGlyph:
        return None
    return next(
        (name for name, codec in _EAST_ASIAN_FONTS.items() if character.encode(codec, "ignore")), None
    )


def _is_printable(name: str) -> bool:
    """A name drawn backwards, or with gaps, could be taken for another."""
    return all(
        unicodedata.bidirectional(character) not in ("R", "AL")
        and (ord(character) in _REGULAR.face.charToGlyph or _other_font(character))
        for character in name
    )
