"""How far two scans of an unchanged site can differ (Bland and Altman, Lancet 1986)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pipelines.agreement import pool_repeats


@dataclass(frozen=True)
class Repeatability:
    coefficient_mm: float | None  # two scans differ by less, 19 times in 20; rounded up to 0.01 mm
    sites: int  # those with at least two values
    scans: int  # of those sites


def repeatability(values_by_site_mm: Iterable[Sequence[float]]) -> Repeatability:
    if not (repeats := pool_repeats(values_by_site_mm)):
        return Repeatability(None, 0, 0)
    return Repeatability(repeats.coefficient(2), repeats.groups, repeats.values)
