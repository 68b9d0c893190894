"""A visit's scans laid out as the mouth is: jaw by jaw, from the patient's right to their left."""

from collections.abc import Iterable
from statistics import fmean

from node.review.details import ScanDetails


def by_jaw(scans: Iterable[ScanDetails]) -> list[tuple[str, list[ScanDetails]]]:
    groups: dict[str, list[ScanDetails]] = {
        "Upper jaw": [],
        "Lower jaw": [],
        "Both jaws": [],
        "No tooth named": [],
    }
    for scan in sorted(scans, key=_place):
        jaws = {each.is_upper for each in scan.analysis.teeth} if scan.analysis else set()
        title = (
            "Both jaws"
            if len(jaws) > 1
            else "Upper jaw"
            if True in jaws
            else "Lower jaw"
            if jaws
            else "No tooth named"
        )
        groups[title].append(scan)
    return [(title, members) for title, members in groups.items() if members]


def _place(scan: ScanDetails) -> float:
    return (
        fmean(each.from_midline for each in scan.analysis.teeth)
        if scan.analysis and scan.analysis.teeth
        else 0
    )
