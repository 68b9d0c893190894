"""Agreement between Gumline's BQI and a grader's over a set of photos, and between repeat photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri

from pipelines.agreement import BlandAltman, bland_altman, pool_repeats
from pipelines.plaque.measure.grades import GRADES, grade_of


@dataclass(frozen=True)
class Agreement:
    """Kappa and the correlation are None where all photos score alike, which leaves them undefined."""

    photos: int
    mean_absolute_error: float  # percentage points
    confusion: list[list[int]]  # a row for each of the grader's grades, a column for each of ours
    kappa: float | None
    intraclass_correlation: float | None
    bland_altman: BlandAltman


@dataclass(frozen=True)
class Repeatability:
    """95% of the differences between two photos of an unchanged view are under the coefficient."""

    coefficient_points: float  # rounded up to 0.1
    interval_points: tuple[float, float]  # the coefficient's own 95% confidence interval
    views: int
    photos: int


def repeatability(bqis_by_view: Iterable[Sequence[float]]) -> Repeatability | None:
    """None if no view has two photos."""
    if not (repeats := pool_repeats(bqis_by_view)):
        return None
    low, high = (repeats.coefficient(1, each) for each in chdtri(repeats.degrees_of_freedom, (0.025, 0.975)))
    return Repeatability(repeats.coefficient(1), (low, high), repeats.groups, repeats.values)


def compare(ours: Sequence[float], grader: Sequence[float]) -> Agreement:
    """Both are percentages, for at least two photos."""
    confusion = np.zeros((len(GRADES), len(GRADES)), int)
    for our_bqi, their_bqi in zip(ours, grader, strict=True):
        confusion[GRADES.index(grade_of(their_bqi)), GRADES.index(grade_of(our_bqi))] += 1
    return Agreement(
        photos=len(ours),
        mean_absolute_error=float(np.abs(np.subtract(ours, grader)).mean()),
        confusion=confusion.tolist(),
        kappa=cohens_kappa(confusion),
        intraclass_correlation=intraclass_correlation(np.column_stack([ours, grader])),
        bland_altman=bland_altman(ours, grader),
    )


def cohens_kappa(confusion: ArrayLike) -> float | None:
    """Unweighted, as in the paper."""
    counts = np.asarray(confusion, float)
    shares = counts / counts.sum()
    by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((shares.trace() - by_chance) / (1 - by_chance)) if by_chance < 1 else None


def intraclass_correlation(scores: ArrayLike) -> float | None:
    """ICC(2,1) of (photos, raters): absolute agreement, so a constant offset counts against it."""
    table = np.asarray(scores, float)
    photos, raters = table.shape
    by_photo, by_rater = table.mean(axis=1, keepdims=True), table.mean(axis=0, keepdims=True)
    between_photos, between_raters = raters * by_photo.var(ddof=1), photos * by_rater.var(ddof=1)
    residual = np.sum((table - by_photo - by_rater + table.mean()) ** 2) / ((photos - 1) * (raters - 1))
    total = between_photos + (raters - 1) * residual + raters * (between_raters - residual) / photos
    return float((between_photos - residual) / total) if total > 1e-12 else None
