"""Agreement between Gumline's values and reference values (Bland and Altman, Lancet 1986)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class BlandAltman:
    """The mean of (ours − reference), and the limits that hold 95% of the differences."""

    bias: float
    lower_limit: float
    upper_limit: float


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
