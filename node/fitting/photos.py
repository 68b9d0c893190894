"""A camera's photos, and graders' masks of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

from dicom_io.errors import InputError, reading
from dicom_io.reading.files import read_dataset
from dicom_io.reading.photos import read_photo
from dicom_io.reading.rasters import read_raster
from node.base.console import console
from node.batch.discovery import Item, discover
from node.config.profiles import profiles_for_files
from node.config.site_file import load_config
from pipelines.findings import Status
from pipelines.images import Photo
from pipelines.plaque.arrays import Bytes
from pipelines.plaque.fitting.staple import MOST_GRADERS, fuse_masks


def find_photos(
    folder: Path, site_file: Path | None, name: str | None, ignored: Sequence[Path]
) -> list[Item]:
    profiles = profiles_for_files(load_config(site_file).profiles if site_file else (), name)
    inside = {path.resolve() for path in ignored if folder.resolve() in path.resolve().parents}
    items = [
        item
        for item in discover([folder], profiles, ())
        if not (item.verdict and item.verdict.status == Status.SKIPPED)
        and inside.isdisjoint(item.source.resolve().parents)
    ]
    if twice := [
        each for each, count in Counter(photo_name(item.source) for item in items).items() if count > 1
    ]:
        raise InputError(f"{folder} holds more than one photo named '{twice[0]}': give each its own name.")
    return items


def photo_name(path: Path | str) -> str:
    """Photos, masks and scores are matched whatever their folder, ending and case."""
    name = PureWindowsPath(path).name.casefold()
    return re.sub(r"\.(jpe?g|png|tiff?|dcm|dicom)$", "", name)


def read_photos(items: Sequence[Item]) -> Iterator[tuple[Item, Photo]]:
    """One at a time, so that a large folder needs no more memory than a small one."""
    for item in items:
        try:
            path = item.paths[0]
            image = (
                read_photo(read_dataset(path)) if item.is_dicom else read_raster([path], declared_oct=False)
            )
            if not isinstance(image, Photo):
                raise InputError("This is not a colour photo.")
        except InputError as error:
            leave_out(item.source, str(error))
        else:
            yield item, image


def leave_out(path: Path, reason: str | None) -> None:
    console(stderr=True).print(f"Left out {path.name}: {reason}")


def fused_mask(source: Path, photo: Photo, graders: Sequence[Path]) -> Bytes:
    if len(graders) > MOST_GRADERS:
        raise InputError(f"Give --masks at most {MOST_GRADERS} times.")
    masks = []
    for path in (folder / f"{source.stem}.png" for folder in graders):
        with reading(f"The mask {path}"), Image.open(path) as picture:
            masks.append(np.asarray(picture))
        if masks[-1].shape != photo.rgb.shape[:2] or masks[-1].max() > 2:
            raise InputError(
                f"{path} must be a grey or indexed picture of its photo's size:"
                " 0 background, 1 clean tooth, 2 plaque."
            )
    return fuse_masks(masks)
