"""Paths to inputs: a file each, except that the B-scans of a volume go together."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from pydicom.misc import is_dicom

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.geometry import read_geometry
from dicom_io.header import read_patient
from dicom_io.kinds import Kind
from dicom_io.reading.files import read_dataset
from dicom_io.reading.rasters import ARRAY_SUFFIX, PICTURE_SUFFIXES, is_grey_picture
from node.config.profiles import DEFAULT_PROFILE, Profile, SpacingMm, choose_profile
from node.results.file_names import BUNDLE
from node.results.inspection import profile_of, route
from node.results.record import NoResult
from pipelines.findings import Status

_FEWEST_SLICES = 3  # two numbered pictures are more likely two scans
_NUMBER = re.compile(r"\d+")
_STRAY = NoResult(Status.SKIPPED, "This is not a DICOM, JPEG, PNG, TIFF or .npy image.")


@dataclass
class Item:
    paths: list[Path]
    profile: Profile = DEFAULT_PROFILE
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


def discover(
    paths: Sequence[Path],
    profiles: Sequence[Profile],
    ignored: Sequence[Path],
    spacing: SpacingMm | None = None,
) -> list[Item]:
    """`spacing` is for inputs that state none themselves."""
    seen = {path.resolve() for path in ignored}
    groups: dict[Hashable, list[Item]] = defaultdict(list)
    for path, named in _files(paths):
        if path.resolve() not in seen:
            seen.add(path.resolve())
            item, volume = _examine(path, profiles, spacing, named=named)
            groups[volume or path].append(item)
    return [item for group in groups.values() for item in _merged(group)]


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether the user named it. Hidden files and earlier results are passed over."""
    walked: set[Path] = set()  # links can make a loop
    for path in paths:
        if not path.is_dir():
            yield path, True
            continue
        unreadable: list[OSError] = []
        for name, folders, names in os.walk(path, onerror=unreadable.append, followlinks=True):
            walked.add((folder := Path(name)).resolve())
            inner = (folder / each for each in sorted(folders) if each[0] != ".")
            folders[:] = [
                each.name for each in inner if each.resolve() not in walked and not _holds_results(each)
            ]
            yield from ((folder / each, False) for each in sorted(names) if each[0] != ".")
        yield from ((Path(error.filename), True) for error in unreadable)


def _holds_results(folder: Path) -> bool:
    return bool(re.search(r"-[0-9a-f]{8}$", folder.name)) and os.access(folder / BUNDLE, os.F_OK)


def _examine(
    path: Path, profiles: Sequence[Profile], spacing: SpacingMm | None, *, named: bool
) -> tuple[Item, Hashable | None]:
    """The item, and a key that it shares with the other B-scans of its volume."""
    suffix = path.suffix.lower()
    try:
        with reading("This file"):
            if not path.is_file():
                raise ValueError("it is not an ordinary file that you may open")
            if is_dicom(path):
                return _examine_dicom(path, profiles, spacing)
    except InputError as error:
        return Item([path], verdict=NoResult(Status.ERROR, str(error))), None
    if not named and suffix not in (*PICTURE_SUFFIXES, ARRAY_SUFFIX, ".dcm", ".dicom"):
        return Item([path], verdict=_STRAY), None

    item = Item(
        [path], _with_spacing(choose_profile(profiles, sender="", manufacturer="", model=""), spacing)
    )
    if item.profile.expects_oct and suffix in PICTURE_SUFFIXES and is_grey_picture(path):
        return item, (path.parent, *_NUMBER.split(path.name))
    return item, None


def _examine_dicom(
    path: Path, profiles: Sequence[Profile], spacing: SpacingMm | None
) -> tuple[Item, Hashable | None]:
    source = read_dataset(path)
    profile = profile_of(source, profiles, sender="")
    if spacing and not read_geometry([source]).pixel_spacing_mm:
        profile = _with_spacing(profile, spacing)
    way = route(source, profile)
    item = Item([path], profile, is_dicom=True, verdict=way if isinstance(way, NoResult) else None)
    series = (read_patient(source), text(source, "StudyInstanceUID"), text(source, "SeriesInstanceUID"))
    return item, series if way is Kind.B_SCAN else None


def _with_spacing(profile: Profile, spacing: SpacingMm | None) -> Profile:
    return profile.model_copy(update={"spacing_mm": spacing}) if spacing else profile


def _merged(group: list[Item]) -> list[Item]:
    if group[0].is_dicom:
        return [replace(group[0], paths=[item.paths[0] for item in group])]
    if len(group) < _FEWEST_SLICES:
        return group
    # Of the numbers in the names, the one with the most values counts slices. The others tell volumes apart.
    numbers = {item.paths[0]: [int(each) for each in _NUMBER.findall(item.paths[0].name)] for item in group}
    value_counts = [len(set(values)) for values in zip(*numbers.values(), strict=True)]
    place = max(reversed(range(len(value_counts))), key=value_counts.__getitem__)
    volumes: dict[Hashable, list[tuple[int, Path]]] = defaultdict(list)
    for path, own in numbers.items():
        volumes[(*own[:place], *own[place + 1 :])].append((own[place], path))
    return [_volume(sorted(slices), group[0].profile) for slices in volumes.values()]


def _volume(slices: Sequence[tuple[int, Path]], profile: Profile) -> Item:
    volume = Item([path for _, path in slices], profile)
    for (number, path), (next_number, next_path) in pairwise(slices):
        if next_number != number + 1:
            reason = (
                f"The slices' numbers jump from {path.name} to {next_path.name}: export the volume again."
            )
            volume.verdict = NoResult(Status.ERROR, reason)
    return volume
