"""How far two scans of an unchanged site can differ (Bland and Altman, Lancet 1986)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from statistics import variance


@dataclass(frozen=True)
class Repeatability:
    coefficient_mm: float | None  # two scans differ by less, 19 times in 20; rounded up to 0.01 mm
    sites: int  # those with at least two values
    scans: int  # of those sites


def repeatability(values_by_site_mm: Iterable[Sequence[float]]) -> Repeatability:
    """1.96 × √2 × the standard deviation within a site, pooled over the sites."""
    sites = [values for values in values_by_site_mm if len(values) > 1]
    if not sites:
        return Repeatability(None, 0, 0)
    scans = sum(map(len, sites))
    pooled = sum(variance(values) * (len(values) - 1) for values in sites) / (scans - len(sites))
    # Values are rounded to 0.01 mm, so even equal ones do not show that scans agree more closely.
    return Repeatability(max(1, ceil(100 * 1.96 * sqrt(2 * pooled))) / 100, len(sites), scans)
