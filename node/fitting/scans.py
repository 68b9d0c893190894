"""Read scans for fitting just as the node reads them for analysis."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from dicom_io.errors import InputError
from dicom_io.files import read_dataset
from dicom_io.labels import LabelledFiles
from dicom_io.volumes import Disorder, Stack, read_stack, sorted_instances
from node.profiles import profiles_for_files
from node.results.inspection import profile_of
from node.results.scan import given_spacing
from node.settings import load_site
from pipelines.periodontal.calibration import Calibration
from pipelines.periodontal.refusals import refuse_geometry
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.survey import prepare_region
from pipelines.periodontal.training.labelled import LabelledScan


class ScanReader:
    def __init__(self, config: Path | None, profile_name: str | None) -> None:
        self._profiles = profiles_for_files(load_site(config).profiles if config else (), profile_name)

    @property
    def weights(self) -> Path | None:
        """Those of the site's profiles, where they leave no doubt."""
        named = {profile.periodontal.weights for profile in self._profiles} - {None}
        if len(named) > 1:
            raise InputError("The profiles name different weights: choose with --profile or --weights.")
        return next(iter(named), None)

    def read(self, paths: Sequence[Path]) -> tuple[Stack, Settings]:
        sources = sorted_instances([read_dataset(path) for path in paths])
        profile = profile_of(sources[0], self._profiles, sender="")
        stack = read_stack(sources, depth_axis=profile.depth_axis, spacing=given_spacing(profile))
        if isinstance(stack, Disorder):
            raise InputError(f"{paths[0]}: {stack.reason}")
        if refusal := refuse_geometry(stack.volume, Calibration()):
            raise InputError(f"{paths[0]}: {refusal}")
        return stack, profile.periodontal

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


@contextmanager
def input_errors() -> Iterator[None]:
    """The pipeline rejects a bad calibration or weights file with a sentence meant for the user."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
