"""From files to what a pipeline is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel
from pydicom import Dataset

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.files import read_dataset
from dicom_io.header import Header, read_header
from dicom_io.kinds import Kind
from dicom_io.photos import read_photo
from dicom_io.volumes import Disorder, Stack, read_stack, sorted_instances
from node.profiles import Profile
from node.results.inspection import route
from node.results.record import Corrections, NoResult
from pipelines.images import Context, Image, Photo, Spacing, Volume
from pipelines.registry import Pipeline, pipeline_for


@dataclass(frozen=True)
class Scan:
    """An instance, or a series of B-scans, that is some pipeline's."""

    sources: Sequence[Dataset]  # in stored order
    kind: Kind
    header: Header
    profile: Profile
    pixels: Photo | Stack | Disorder

    @property
    def pipeline(self) -> Pipeline:
        return pipeline_for(Photo if self.kind is Kind.PHOTO else Volume)

    def arguments(self) -> tuple[Image, BaseModel, Context]:
        """Those that each of a pipeline's entry points takes."""
        if isinstance(self.pixels, Disorder):
            raise InputError(self.pixels.reason)
        image = self.pixels.volume if isinstance(self.pixels, Stack) else self.pixels
        return image, *settings_and_context(self.pipeline, self.header, self.profile)


def settings_and_context(pipeline: Pipeline, header: Header, profile: Profile) -> tuple[BaseModel, Context]:
    settings: BaseModel = getattr(profile, pipeline.name)
    if pipeline.takes is Volume and header.surface:  # the image knows better than the device
        settings = settings.model_copy(update={"surface": header.surface})
    tooth = str(header.tooth) if header.tooth else None
    return settings, Context(declared=profile.pipeline == pipeline.name, animal=header.animal, tooth=tooth)


def load_scan(
    paths: Sequence[Path], profile: Profile, corrections: Corrections | None = None
) -> Scan | NoResult:
    with reading("The DICOM header"):
        sources = sorted_instances([read_dataset(path) for path in paths])
        kind = route(sources[0], profile)
        if isinstance(kind, NoResult):
            return kind
        header = _read_identified_header(sources[0])
    if corrections:
        header = replace(
            header, tooth=corrections.tooth or header.tooth, surface=corrections.surface or header.surface
        )
    pixels = (
        read_photo(sources[0])
        if kind is Kind.PHOTO
        else read_stack(sources, depth_axis=profile.depth_axis, spacing=given_spacing(profile))
    )
    return Scan(sources, kind, header, profile, pixels)


def given_spacing(profile: Profile) -> Spacing | None:
    given = profile.spacing_mm
    return Spacing(given.depth, given.a_line, given.b_scan) if given else None


def _read_identified_header(source: Dataset) -> Header:
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        if not text(source, keyword):
            raise InputError(
                f"The image has no {keyword}, so results could not refer to it: export it again."
            )
    return read_header(source)
