"""From files to what a pipeline is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from pydicom import Dataset

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.header import Header, read_header
from dicom_io.identity import Identity
from dicom_io.kinds import Kind
from dicom_io.reading.decoded import with_decoded
from dicom_io.reading.files import read_dataset
from dicom_io.reading.illumination import named_light
from dicom_io.reading.photos import read_photo
from dicom_io.reading.volumes import Disorder, Stack, read_stack, sorted_instances
from dicom_io.tooth_point import marked_tooth
from node.config.profiles import Profile
from node.results.inspection import route
from node.results.record import NoResult
from pipelines.images import Context, Image, Light, Photo, Spacing, Volume
from pipelines.interface import Pipeline
from pipelines.registry import pipelines_for
from pipelines.teeth import Surface, Tooth


@dataclass(frozen=True)
class LoadedScan:
    """An instance, or a series of B-scans, to offer to the pipelines."""

    sources: Sequence[Dataset]  # in stored order
    kind: Kind
    header: Header
    profile: Profile
    pixels: Photo | Stack | Disorder
    tooth_at_px: tuple[int, int] | None = None
    light: Light | None = None  # that the header names
    said_light: Light | None = None  # by a clinician

    @property
    def pipelines(self) -> list[Pipeline[Any]]:
        return pipelines_for(Photo if self.kind is Kind.PHOTO else Volume, self.profile.pipeline)

    def named(self, tooth: Tooth | None, surface: Surface | None) -> Self:
        """What a reviewer names outranks the image's own."""
        own = self.header
        return replace(self, header=replace(own, tooth=tooth or own.tooth, surface=surface or own.surface))

    def arguments(self, pipeline: Pipeline[Any]) -> tuple[Image, BaseModel, Context]:
        """Those that each of its entry points takes."""
        if isinstance(self.pixels, Disorder):
            raise InputError(self.pixels.reason)
        context = Context(
            declared=self.profile.pipeline == pipeline.name,
            animal=self.header.animal,
            tooth=str(self.header.tooth) if self.header.tooth else None,
            tooth_at_px=self.tooth_at_px,
            light=self.said_light or self.light,
            surface=self.header.surface,
        )
        image = self.pixels.volume if isinstance(self.pixels, Stack) else self.pixels
        return image, self.profile.settings_of(pipeline), context


def load_scan(
    paths: Sequence[Path],
    profile: Profile,
    tooth_at_px: tuple[int, int] | None = None,
    said_light: Light | None = None,
    decoded: Sequence[Path] = (),
    mended: Identity | None = None,
) -> LoadedScan | NoResult:
    """`tooth_at_px` outranks a point that the photo itself marks. Admission may have `decoded` each path."""
    with reading("The DICOM header"):
        sources = [read_dataset(path) for path in paths]
        sources = sorted_instances(list(map(with_decoded, sources, decoded)) or sources)
        if mended:
            sources = list(map(mended.write_to, sources))
        kind = route(sources[0], profile)
        if isinstance(kind, NoResult):
            return kind
        header = _read_identified_header(sources[0])
    if kind is not Kind.PHOTO:
        stack = read_stack(sources, depth_axis=profile.depth_axis, spacing=given_spacing(profile))
        return LoadedScan(sources, kind, header, profile, stack)
    photo = read_photo(sources[0])
    with reading("The DICOM header"):
        point_px, light = tooth_at_px or marked_tooth(sources[0]), named_light(sources[0])
    rows, columns, _ = photo.rgb.shape
    if point_px and header.tooth and not (0 <= point_px[0] < columns and 0 <= point_px[1] < rows):
        raise InputError(
            f"The tooth's x and y, {point_px}, lie outside this photo of {columns}×{rows}: mend them."
        )
    return LoadedScan(sources, kind, header, profile, photo, point_px, light, said_light)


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
