"""Brings a photo that is tagged with a colour profile to sRGB, in which plaque is judged."""

from contextlib import suppress
from io import BytesIO
from itertools import product

import numpy as np
from imagecodecs import cms_profile
from numpy.typing import NDArray
from PIL import Image, ImageCms

_SOME_COLOURS = np.array([list(product(range(0, 256, 51), repeat=3))], np.uint8)


def adobe_rgb() -> bytes:
    """For a file that names this space and holds no profile, as cameras write it."""
    return bytes(cms_profile("adobergb"))


def in_srgb(picture: Image.Image, profile: bytes | None) -> NDArray[np.uint8]:
    """A profile that is damaged, or is not for the picture's colours, counts as none."""
    is_cmyk = picture.mode == "CMYK"
    picture = picture if is_cmyk or picture.mode == "RGB" else picture.convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):
            srgb, intent = ImageCms.createProfile("sRGB"), ImageCms.Intent.RELATIVE_COLORIMETRIC
            transform = ImageCms.buildTransform(BytesIO(profile), srgb, picture.mode, "RGB", intent)
            if is_cmyk or not _changes_nothing(transform):
                return np.asarray(transform.apply(picture))
    return np.asarray(picture.convert("RGB") if is_cmyk else picture)


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    """Most tags are some maker's sRGB. Their rounding must not make another photo of a known one."""
    moved = np.asarray(transform.apply(Image.fromarray(_SOME_COLOURS)), int) - _SOME_COLOURS
    return bool(np.abs(moved).max() <= 2)
