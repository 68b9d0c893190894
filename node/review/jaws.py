"""A visit's scans laid out as the mouth is: jaw by jaw, from the patient's right to their left."""

from collections.abc import Iterable
from statistics import fmean

from node.review.details import ScanDetails
from pipelines.teeth import Tooth

_TITLES = {(True,): "Upper jaw", (False,): "Lower jaw", (False, True): "Both jaws", (): "No tooth named"}


def by_jaw(scans: Iterable[ScanDetails]) -> list[tuple[str, list[ScanDetails]]]:
    groups: dict[str, list[ScanDetails]] = {title: [] for title in _TITLES.values()}
    for scan in sorted(scans, key=lambda scan: fmean([each.from_midline for each in _teeth(scan)] or [0])):
        groups[_TITLES[tuple(sorted({each.is_upper for each in _teeth(scan)}))]].append(scan)
    return [(title, members) for title, members in groups.items() if members]


def _teeth(scan: ScanDetails) -> list[Tooth]:
    return scan.analysis.teeth if scan.analysis else []
