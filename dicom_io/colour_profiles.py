"""Brings a photo that is tagged with a colour profile to sRGB, in which plaque is judged."""

from io import BytesIO
from itertools import product

import numpy as np
from imagecodecs import cms_profile
from numpy.typing import NDArray
from PIL import Image, ImageCms

from dicom_io.errors import InputError

_SOME_COLOURS = np.array([list(product(range(0, 256, 51), repeat=3))], np.uint8)


def adobe_rgb() -> bytes:
    """For a file that names this space and holds no profile, as cameras write it."""
    return bytes(cms_profile("adobergb"))


def in_srgb(picture: Image.Image, profile: bytes | None) -> NDArray[np.uint8]:
    picture = (
        picture if picture.mode == "RGB" or (profile and picture.mode == "CMYK") else picture.convert("RGB")
    )
    if not profile:
        return np.asarray(picture)
    try:
        transform = ImageCms.buildTransform(
            BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            picture.mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
        )
    except ImageCms.PyCMSError as error:
        raise InputError(
            "The photo's colour profile is damaged, or is not for its colours: export it again as sRGB."
        ) from error
    return np.asarray(
        picture if picture.mode == "RGB" and _changes_nothing(transform) else transform.apply(picture)
    )


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    """Most tags are some maker's sRGB. Their rounding must not make another photo of a known one."""
    moved = np.asarray(transform.apply(Image.fromarray(_SOME_COLOURS)), int) - _SOME_COLOURS
    return bool(np.abs(moved).max() <= 2)
