"""Agreement with reference values, and between repeats (Bland and Altman, Lancet 1986)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from pathlib import Path
from statistics import variance

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class BlandAltman:
    """The mean of (ours − reference), and the limits that hold 95% of the differences."""

    bias: float
    lower_limit: float
    upper_limit: float


@dataclass(frozen=True)
class Repeats:
    """Groups of values, each of something unchanged."""

    groups: int
    values: int
    squares: float  # of each value's distance from its group's mean, summed

    @property
    def degrees_of_freedom(self) -> int:
        return self.values - self.groups

    def coefficient(self, decimals: int, divisor: float | None = None) -> float:
        """1.96 × √2 × the pooled standard deviation, rounded up to the values' own `decimals`.

        A chi-squared quantile as the `divisor` gives a confidence limit of it.
        """
        steps_per_unit: int = 10**decimals
        deviation = sqrt(2 * self.squares / (divisor or self.degrees_of_freedom))
        # The values are rounded, so even equal ones do not show that repeats agree more closely.
        return max(1, ceil(steps_per_unit * 1.96 * deviation)) / steps_per_unit


def pool_repeats(values_by_group: Iterable[Sequence[float]]) -> Repeats | None:
    """Of the groups that have at least two values. None if there is none."""
    groups = [values for values in values_by_group if len(values) > 1]
    squares = sum(variance(values) * (len(values) - 1) for values in groups)
    return Repeats(len(groups), sum(map(len, groups)), squares) if groups else None


def bland_altman(ours: ArrayLike, reference: ArrayLike) -> BlandAltman:
    """Needs at least two pairs."""
    differences = np.subtract(ours, reference, dtype=float)
    bias, spread = float(differences.mean()), 1.96 * float(differences.std(ddof=1))
    return BlandAltman(bias, bias - spread, bias + spread)


def plot_bland_altman(ours: ArrayLike, reference: ArrayLike, *, title: str, unit: str, path: Path) -> None:
    agreement = bland_altman(ours, reference)
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.scatter(np.add(ours, reference) / 2, np.subtract(ours, reference), s=14, alpha=0.6)
    axes.axhline(agreement.bias, color="black", label=f"bias {agreement.bias:+.2f} {unit}")
    limits = f"95% limits {agreement.lower_limit:+.2f} to {agreement.upper_limit:+.2f} {unit}"
    axes.axhline(agreement.lower_limit, color="grey", linestyle="--", label=limits)
    axes.axhline(agreement.upper_limit, color="grey", linestyle="--")
    axes.set(title=title, xlabel=f"Mean of the two ({unit})", ylabel=f"Gumline − reference ({unit})")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=120)
