"""What capture software and other cameras do to a photo."""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageEnhance

from dicom_io.reading.colour_profiles import adobe_rgb, in_srgb


def to_bytes(levels):
    return np.ascontiguousarray(levels.round().clip(0, 255).astype(np.uint8))


def as_jpeg(rgb, quality):
    _, encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def bordered(rgb, colour):
    rows, columns = rgb.shape[0] // 6 + 1, rgb.shape[1] // 5 + 1
    return cv2.copyMakeBorder(rgb, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=colour)


def captioned(rgb, colour):
    rgb, (rows, columns) = rgb.copy(), rgb.shape[:2]
    for y in (rows // 14, rows - rows // 28):
        cv2.putText(rgb, "DOE JANE 2026-01-02 #11", (columns // 48, y), 0, rows / 500, colour, rows // 180)
    return rgb


def field_stop(rgb):
    """True inside the largest circle that fits."""
    y, x = np.indices(rgb.shape[:2])
    return np.hypot(x - rgb.shape[1] / 2, y - rgb.shape[0] / 2) < min(rgb.shape[:2]) / 2


def stopped(rgb, blur_px):
    """Seen through that circle, which may be out of focus."""
    inside = field_stop(rgb).astype(np.float32)
    return to_bytes(rgb * (cv2.GaussianBlur(inside, (0, 0), blur_px) if blur_px else inside)[..., None])


def with_gains(rgb, gains):
    return to_bytes(rgb * np.asarray(gains, np.float32))


def with_gamma(rgb, gamma):
    return to_bytes(255 * np.linspace(0, 1, 256) ** gamma)[rgb]


def with_saturation(rgb, factor):
    return np.asarray(ImageEnhance.Color(Image.fromarray(rgb)).enhance(factor))


def in_adobe_rgb(rgb):
    """The same colours, as that space stores them."""
    srgb, adobe = ImageCms.createProfile("sRGB"), BytesIO(adobe_rgb())
    return np.asarray(ImageCms.profileToProfile(Image.fromarray(rgb), srgb, adobe))


def in_shaded_frame(rgb):
    framed, inside = bordered(rgb, (0, 0, 0)), bordered(np.ones_like(rgb), (0, 0, 0)) > 0
    y, x = np.indices(framed.shape[:2])
    shade = 50 + 120 * x / x.max() + 15 * np.sign(np.sin((x + y) / 6))
    return np.where(inside, framed, to_bytes(shade[..., None] * (1, 0.9, 0.8)))


def grey_world(rgb):
    means = np.array(cv2.mean(rgb)[:3])
    return with_gains(rgb, means.mean() / means)


FRAMES = {
    "border at video black": lambda rgb: bordered(rgb, (16, 16, 16)),
    "black border with text": lambda rgb: captioned(bordered(rgb, (0, 0, 0)), (255, 255, 255)),
    "black border, as JPEG": lambda rgb: as_jpeg(bordered(rgb, (0, 0, 0)), 85),
    "white border": lambda rgb: bordered(rgb, (255, 255, 255)),
}
CAMERAS = {
    "gamma 0.7": lambda rgb: with_gamma(rgb, 0.7),
    "gamma 1.4": lambda rgb: with_gamma(rgb, 1.4),
    "saturation 0.6": lambda rgb: with_saturation(rgb, 0.6),
    "red × 1.25": lambda rgb: with_gains(rgb, (1.25, 1, 1)),
    "blue × 0.7": lambda rgb: with_gains(rgb, (1, 1, 0.7)),
    "Adobe RGB, tagged": lambda rgb: in_srgb(Image.fromarray(in_adobe_rgb(rgb)), adobe_rgb()),
}
COLOURS = {
    "Adobe RGB, without its tag": in_adobe_rgb,
    "shaded, striped frame": in_shaded_frame,
    "red × 0.7": lambda rgb: with_gains(rgb, (0.7, 1, 1)),
    "gamma 0.6": lambda rgb: with_gamma(rgb, 0.6),
    "gamma 1.6": lambda rgb: with_gamma(rgb, 1.6),
    "half saturation": lambda rgb: to_bytes((rgb + rgb.mean(axis=-1, keepdims=True, dtype=np.float32)) / 2),
    "grey-world balance": grey_world,
    "red and blue swapped": lambda rgb: np.ascontiguousarray(rgb[..., ::-1]),
}
