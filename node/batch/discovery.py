"""Paths to inputs: a file each, except that the B-scans of a volume go together."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from pydicom.misc import is_dicom

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.files import read_dataset
from dicom_io.header import read_patient
from dicom_io.kinds import Kind
from dicom_io.rasters import ARRAY_SUFFIX, PICTURE_SUFFIXES, is_grey_picture
from node.profiles import Profile, choose_profile
from node.results.inspection import profile_of, route
from node.results.record import BUNDLE, NoResult
from pipelines.findings import Status

_FEWEST_SLICES = 3  # two numbered pictures are more likely two scans
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
_STRAY = NoResult(Status.SKIPPED, "This is not a DICOM, JPEG, PNG, TIFF or .npy image.")


@dataclass
class Item:
    paths: list[Path]
    profile: Profile = field(default_factory=lambda: Profile(name="default"))
    is_dicom: bool = False
    verdict: NoResult | None = None  # known before any pixel is read

    @property
    def source(self) -> Path:
        """The file, or the folder of a volume's files."""
        return (
            self.paths[0]
            if len(self.paths) == 1
            else Path(os.path.commonpath([path.absolute() for path in self.paths]))
        )


def discover(paths: Sequence[Path], profiles: Sequence[Profile], ignored: Sequence[Path]) -> list[Item]:
    seen = {path.resolve() for path in ignored}
    groups: dict[Hashable, list[Item]] = defaultdict(list)
    for path, named in _files(paths):
        if path.resolve() not in seen:
            seen.add(path.resolve())
            item, volume = _examine(path, profiles, named=named)
            groups[volume or path].append(item)
    return [item for group in groups.values() for item in _merged(group)]


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether the user named it. Hidden files and earlier results are passed over."""
    for path in paths:
        if not path.is_dir():
            yield path, True
            continue
        unreadable: list[OSError] = []
        for folder, folders, names in os.walk(path, onerror=unreadable.append):
            folders[:] = sorted(
                each for each in folders if each[0] != "." and not _holds_results(Path(folder, each))
            )
            yield from ((Path(folder, name), False) for name in sorted(names) if name[0] != ".")
        yield from ((Path(error.filename), True) for error in unreadable)


def _holds_results(folder: Path) -> bool:
    return bool(re.search(r"-[0-9a-f]{8}$", folder.name)) and os.access(folder / BUNDLE, os.F_OK)


def _examine(path: Path, profiles: Sequence[Profile], *, named: bool) -> tuple[Item, Hashable | None]:
    """The item, and a key that it shares with the other B-scans of its volume."""
    suffix = path.suffix.lower()
    try:
        with reading("This file"):
            if not path.is_file():
                raise ValueError("it is not an ordinary file that you may open")
            if is_dicom(path):
                return _examine_dicom(path, profiles)
    except InputError as error:
        return Item([path], verdict=NoResult(Status.ERROR, str(error))), None
    if not named and suffix not in (*PICTURE_SUFFIXES, ARRAY_SUFFIX, ".dcm", ".dicom"):
        return Item([path], verdict=_STRAY), None

    item = Item([path], choose_profile(profiles, sender="", manufacturer="", model=""))
    numbered = _NUMBERED.fullmatch(path.stem)
    if numbered and item.profile.expects_oct and suffix in PICTURE_SUFFIXES and is_grey_picture(path):
        return item, (path.parent, numbered[1], numbered[3], suffix)
    return item, None


def _examine_dicom(path: Path, profiles: Sequence[Profile]) -> tuple[Item, Hashable | None]:
    source = read_dataset(path)
    profile = profile_of(source, profiles, sender="")
    way = route(source, profile)
    item = Item([path], profile, is_dicom=True, verdict=way if isinstance(way, NoResult) else None)
    series = (read_patient(source), text(source, "StudyInstanceUID"), text(source, "SeriesInstanceUID"))
    return item, series if way is Kind.B_SCAN else None


def _merged(group: list[Item]) -> list[Item]:
    first, paths = group[0], [item.paths[0] for item in group]
    if first.is_dicom:
        return [Item(paths, first.profile, is_dicom=True, verdict=first.verdict)]
    if len(group) < _FEWEST_SLICES:
        return group
    paths.sort(key=_slice_number)
    volume = Item(paths, first.profile)
    for before, path in pairwise(paths):
        if _slice_number(path) != _slice_number(before) + 1:
            reason = (
                f"The slices' numbers jump from {before.name} to {path.name}: export the whole volume again."
            )
            volume.verdict = NoResult(Status.ERROR, reason)
    return [volume]


def _slice_number(path: Path) -> int:
    return int(re.findall(r"\d+", path.stem)[-1])
