"""The mean BQI of a mouth, from the photos of one visit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from pipelines.plaque.settings import Disclosed


@dataclass(frozen=True)
class SurfaceScore:
    """The central tooth's BQI, from a photo whose source names that tooth."""

    tooth: str  # spelled as in the site's set of teeth
    bqi: float
    disclosed: Disclosed = "unknown"
    surface: str | None = None  # such as "buccal"; None where the source does not say


@dataclass(frozen=True)
class MouthMean:
    disclosed: Disclosed
    bqi: float | None  # None where no tooth of the set was measured
    surfaces: int
    missing_teeth: tuple[str, ...]


def mouth_means(scores: Iterable[SurfaceScore], teeth: Sequence[str] = ()) -> tuple[MouthMean, ...]:
    """One mean for each state of disclosure, over `teeth`; with none chosen, over all that were measured.

    Each surface counts once: several photos of it are averaged first.
    """
    groups: dict[Disclosed, list[SurfaceScore]] = defaultdict(list)
    for score in scores:
        groups[score.disclosed].append(score)
    return tuple(_mean(disclosed, groups[disclosed], teeth) for disclosed in sorted(groups))


def _mean(disclosed: Disclosed, scores: list[SurfaceScore], teeth: Sequence[str]) -> MouthMean:
    surfaces = defaultdict(list)
    for score in scores:
        if not teeth or score.tooth in teeth:
            surfaces[score.tooth, score.surface].append(score.bqi)
    measured = {tooth for tooth, _ in surfaces}
    return MouthMean(
        disclosed=disclosed,
        bqi=round(fmean(map(fmean, surfaces.values())), 1) if surfaces else None,
        surfaces=len(surfaces),
        missing_teeth=tuple(tooth for tooth in dict.fromkeys(teeth) if tooth not in measured),
    )
