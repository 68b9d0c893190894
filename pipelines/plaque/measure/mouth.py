"""The mean BQI of a mouth, from the photos of one visit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from pipelines.plaque.settings import Disclosed


@dataclass(frozen=True)
class SurfaceScore:
    """The BQI of a tooth that a photo's source or its reviewer names."""

    tooth: str  # spelled as in the site's set of teeth
    bqi: float | None  # None while it is unknown which tooth of the photo is meant
    disclosed: Disclosed = "unknown"
    surface: str | None = None  # such as "buccal"; None where the source does not say
    by_hand: bool = False


@dataclass(frozen=True)
class MouthMean:
    disclosed: Disclosed
    bqi: float | None  # None where no tooth of the set was measured
    surfaces: int
    missing_teeth: tuple[str, ...]
    by_hand: int = 0  # of the surfaces


def mouth_means(scores: Iterable[SurfaceScore], teeth: Sequence[str] = ()) -> tuple[MouthMean, ...]:
    """One mean for each state of disclosure, over `teeth`; with none chosen, over all that were named.

    Each surface counts once: several photos of it are averaged first.
    """
    groups: dict[Disclosed, list[SurfaceScore]] = defaultdict(list)
    for score in scores:
        groups[score.disclosed].append(score)
    return tuple(_mean(disclosed, groups[disclosed], teeth) for disclosed in sorted(groups))


def _mean(disclosed: Disclosed, scores: list[SurfaceScore], teeth: Sequence[str]) -> MouthMean:
    chosen = [score for score in scores if not teeth or score.tooth in teeth]
    surfaces = defaultdict(list)
    for score in chosen:
        if score.bqi is not None:
            surfaces[score.tooth, score.surface].append(score.bqi)
    measured = {tooth for tooth, _ in surfaces}
    unplaced = {score.tooth for score in chosen if (score.tooth, score.surface) not in surfaces}
    listed = dict.fromkeys(teeth or sorted(unplaced))
    return MouthMean(
        disclosed=disclosed,
        bqi=round(fmean(map(fmean, surfaces.values())), 1) if surfaces else None,
        surfaces=len(surfaces),
        missing_teeth=tuple(tooth for tooth in listed if tooth in unplaced or tooth not in measured),
        by_hand=len({(each.tooth, each.surface) for each in chosen if each.by_hand and each.bqi is not None}),
    )
