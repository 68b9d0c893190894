"""Files that are not DICOM: JPEG, PNG, TIFF and NumPy."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from dicom_io.errors import InputError, reading
from dicom_io.reading.colour_profiles import adobe_rgb, in_srgb
from dicom_io.reading.files import check_size
from pipelines.findings import Skip
from pipelines.images import Photo, Volume

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")
ARRAY_SUFFIX = ".npy"

_FORMATS = ("JPEG", "PNG", "TIFF")
_DCF_ADOBE_RGB = "R03"
_GREY_MODES = ("L", "I", "F", "I;16", "I;16B", "I;16L")


def read_raster(paths: Sequence[Path], *, declared_oct: bool) -> Photo | Volume | Skip:
    """One file, or the slices of one volume in order. A volume comes without spacing."""
    with reading("This file"):
        if paths[0].suffix.lower() == ARRAY_SUFFIX:
            return _volume(np.load(paths[0], mmap_mode="r", allow_pickle=False))
        with _open(paths[0]) as picture:
            is_stack = picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1
            if not ((declared_oct or is_stack) and _is_grey(picture)):
                return _photo(picture)
        frames: list[NDArray[Any]] = []
        for path in paths:
            with _open(path) as picture:
                for page in ImageSequence.Iterator(picture):
                    frames.append(_grey(page))
                    check_size(frames[-1].size, len(frames) * frames[-1].nbytes)
        if len({(frame.shape, frame.dtype) for frame in frames}) > 1:
            raise InputError("The slices differ in size or bit depth: export each volume by itself.")
        return _volume(np.stack(frames))


def is_grey_picture(path: Path) -> bool:
    """An unreadable file counts, so that it fails its volume instead of leaving a hole at one end."""
    with suppress(InputError), reading("This file"), _open(path) as picture:
        return getattr(picture, "n_frames", 1) == 1 and _is_grey(picture)
    return True


def _open(path: Path) -> Image.Image:
    try:
        picture = Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise InputError(
            "This is not a DICOM, JPEG, PNG, TIFF or .npy image: export it as one of those."
        ) from error
    check_size(picture.width * picture.height, 0)
    return picture


def _is_grey(picture: Image.Image) -> bool:
    if picture.mode in _GREY_MODES:
        return True
    rgb = np.asarray(picture.convert("RGB"))
    return bool((rgb[..., 1:] == rgb[..., :1]).all())


def _grey(page: Image.Image) -> NDArray[Any]:
    samples = np.asarray(page if page.mode in _GREY_MODES else page.convert("L"))
    white_is_zero = page.format == "TIFF" and page.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
    return (
        ~samples if white_is_zero and page.mode.startswith("I;16") else samples
    )  # Pillow inverts 8 bits only


def _photo(picture: Image.Image) -> Photo | Skip:
    if picture.mode in _GREY_MODES:
        return Skip(
            "This picture is grey, so it shows no plaque: if it is OCT, give its spacing with --spacing."
        )
    if (
        picture.format == "TIFF"
        and sum(page.size == picture.size for page in ImageSequence.all_frames(picture)) > 1
    ):
        return Skip("This TIFF holds several colour pictures: save each photo as its own file.")
    return Photo(in_srgb(ImageOps.exif_transpose(picture), _colour_profile(picture)))


def _colour_profile(picture: Image.Image) -> bytes | None:
    profile: bytes | None = picture.info.get("icc_profile")
    exif = picture.getexif()
    if profile or ExifTags.IFD.Interop not in exif.get_ifd(ExifTags.IFD.Exif):
        return profile
    is_adobe = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == _DCF_ADOBE_RGB
    return adobe_rgb() if is_adobe else None


def _volume(samples: NDArray[Any]) -> Volume:
    if samples.ndim not in (2, 3) or samples.dtype.kind not in "uif" or not samples.size:
        raise InputError("The array must hold real numbers, shaped (B-scans, depth, A-lines).")
    samples = samples.reshape(-1, *samples.shape[-2:])
    check_size(samples[0].size, samples.nbytes)
    if samples.dtype.kind == "u" and samples.itemsize <= 2:
        return Volume(np.ascontiguousarray(samples, f"u{samples.itemsize}"), None)
    low, high = min(0.0, float(samples.min())), float(samples.max())
    if not np.isfinite(high - float(samples.min())):
        raise InputError("The volume holds NaN or infinity: export it with finite values.")
    # The DICOM class holds 16 bits at most. Zero stays zero where it can, since a linear scale starts there.
    scale = 1.0 if samples.dtype.kind != "f" and high - low < 2**16 else (2**16 - 1) / (high - low or 1)
    return Volume(
        np.stack([np.rint((frame.astype(float) - low) * scale).astype(np.uint16) for frame in samples]), None
    )
