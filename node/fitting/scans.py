"""Scans for fitting, read just as the node reads them for analysis."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydicom.misc import is_dicom

from dicom_io.elements import text
from dicom_io.errors import InputError
from dicom_io.header import read_who_and_what
from dicom_io.kinds import Kind, kind_of
from dicom_io.reading.files import read_dataset
from dicom_io.reading.labels import LabelledFiles
from dicom_io.reading.volumes import Disorder, Stack, read_stack, sorted_instances
from node.config.profiles import profiles_for_files
from node.config.site_file import load_config
from node.fitting.labelled_files import EXPORTED
from node.results.inspection import profile_of
from node.results.loading import given_spacing
from pipelines.images import Volume
from pipelines.periodontal.entry import PERIODONTAL
from pipelines.periodontal.measure.refusals import refuse_geometry
from pipelines.periodontal.measure.survey import prepare_region
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.training.labelled import LabelledScan


class ScanReader:
    def __init__(self, site_file: Path | None, profile_name: str | None) -> None:
        self._profiles = profiles_for_files(
            load_config(site_file).profiles if site_file else (), profile_name
        )

    @property
    def weights(self) -> Path | None:
        """Those of the site's profiles, where they leave no doubt."""
        named = {profile.settings_of(PERIODONTAL).weights for profile in self._profiles} - {None}
        if len(named) > 1:
            raise InputError("The profiles name different weights: choose with --profile or --weights.")
        return next(iter(named), None)

    def read(self, paths: Sequence[Path]) -> tuple[Stack, Settings]:
        sources = sorted_instances([read_dataset(path) for path in paths])
        profile = profile_of(sources[0], self._profiles, sender="")
        if text(sources[0], "Manufacturer") == EXPORTED:  # already turned and spaced by its profile
            profile = profile.model_copy(update={"depth_axis": "rows", "spacing_mm": None})
        stack = read_stack(sources, depth_axis=profile.depth_axis, spacing=given_spacing(profile))
        if isinstance(stack, Disorder):
            raise InputError(f"{paths[0]}: {stack.reason}")
        if refusal := refuse_geometry(stack.volume, Calibration()):
            raise InputError(f"{paths[0]}: {refusal}")
        return stack, profile.settings_of(PERIODONTAL)

    def labelled(self, scans: Iterable[LabelledFiles]) -> Iterator[LabelledScan]:
        """One at a time, so that a large folder needs no more memory than a small one."""
        for scan in scans:
            stack, settings = self.read(scan.paths)
            if settings.raw_spectra:
                raise InputError(
                    f"{scan.paths[0]} holds raw spectra, which cannot be labelled: export B-scans."
                )
            with input_errors():
                region = prepare_region(stack.volume, settings, Calibration.load(settings.calibration))
            b_scan_of = np.argsort(stack.order).tolist()
            masks = {
                b_scan_of[at]: mask if stack.depth_axis == "rows" else mask.T
                for at, mask in scan.masks.items()
            }
            yield LabelledScan(region, masks)

    def repeats(self, folder: Path) -> Iterator[tuple[Volume, Settings]]:
        """The scans in a folder, which must all be of one site."""
        scans: dict[str, list[Path]] = defaultdict(list)
        identities, digests = set(), set()
        for path in sorted(path for path in folder.rglob("*") if path.is_file() and is_dicom(path)):
            dataset = read_dataset(path)
            if (kind := kind_of(dataset, declared_oct=True)) in (Kind.VOLUME, Kind.B_SCAN):
                scans[str(path) if kind is Kind.VOLUME else text(dataset, "SeriesInstanceUID")].append(path)
                identities.add(read_who_and_what(dataset))
        if len(identities) > 1:
            raise InputError(f"{folder} mixes patients, teeth or surfaces: give each site its own folder.")
        for paths in scans.values():
            stack, settings = self.read(paths)
            if (digest := hashlib.sha256(stack.volume.samples.data).digest()) in digests:
                raise InputError(f"{paths[0]} is a copy of another scan, not a repeat: remove it.")
            digests.add(digest)
            yield stack.volume, settings


@contextmanager
def input_errors() -> Iterator[None]:
    """The pipeline rejects a bad calibration or weights file with a sentence meant for the user."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
