"""A tooth chart, as seen facing the patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from node.trends.history import History, ToothSite
from pipelines.teeth import Tooth, parse_tooth

_UNIVERSAL = {
    parse_tooth(name, "Universal"): name for name in (*map(str, range(1, 33)), *ascii_uppercase[:20])
}

_TRIADAN = [Tooth("Triadan", 100 * quadrant + place) for quadrant in range(1, 9) for place in range(1, 12)]
_ROWS = {  # by whether it is upper, and primary
    (True, False): "Upper jaw",
    (True, True): "Upper primary teeth",
    (False, True): "Lower primary teeth",
    (False, False): "Lower jaw",
}


@dataclass(frozen=True)
class Cell:
    tooth: Tooth
    universal: str | None
    sites: list[ToothSite]

    @property
    def has_changed(self) -> bool:
        return any(series.has_changed for site in self.sites for series in site.series)


@dataclass(frozen=True)
class ChartRow:
    title: str
    halves: tuple[list[Cell], list[Cell]]  # the patient's right, then their left


def tooth_chart(history: History) -> list[ChartRow]:
    """Primary teeth have rows only if one has a result. So has a numbering that does not suit the species."""
    numberings = {site.tooth.numbering for site in history.sites} or {
        "Triadan" if history.is_animal else "FDI"
    }
    has_primary = any(_is_primary(site.tooth) for site in history.sites)
    return [
        _row(title, [each for each in teeth if (each.is_upper, _is_primary(each)) == kind], history.sites)
        for numbering, teeth in (("FDI", list(_UNIVERSAL)), ("Triadan", _TRIADAN))
        for kind, title in _ROWS.items()
        if numbering in numberings and (has_primary or not kind[1])
    ]


def _row(title: str, teeth: Sequence[Tooth], sites: Sequence[ToothSite]) -> ChartRow:
    cells = [
        Cell(tooth, _UNIVERSAL.get(tooth), [site for site in sites if site.tooth == tooth])
        for tooth in sorted(teeth, key=lambda each: each.from_midline)
    ]
    return ChartRow(title, (cells[: len(cells) // 2], cells[len(cells) // 2 :]))


def _is_primary(tooth: Tooth) -> bool:
    return str(tooth.number)[0] > "4"
