"""What capture software and other cameras do to a photo."""

import cv2
import numpy as np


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


def grey_world(rgb):
    means = np.array(cv2.mean(rgb)[:3])
    return with_gains(rgb, means.mean() / means)


FRAMES = {
    "border at video black": lambda rgb: bordered(rgb, (16, 16, 16)),
    "black border with text": lambda rgb: captioned(bordered(rgb, (0, 0, 0)), (255, 255, 255)),
    "black border, as JPEG": lambda rgb: as_jpeg(bordered(rgb, (0, 0, 0)), 85),
    "white border": lambda rgb: bordered(rgb, (255, 255, 255)),
}
COLOURS = {
    "red × 0.7": lambda rgb: with_gains(rgb, (0.7, 1, 1)),
    "red × 1.25": lambda rgb: with_gains(rgb, (1.25, 1, 1)),
    "blue × 0.7": lambda rgb: with_gains(rgb, (1, 1, 0.7)),
    "gamma 0.6": lambda rgb: with_gamma(rgb, 0.6),
    "gamma 1.6": lambda rgb: with_gamma(rgb, 1.6),
    "half saturation": lambda rgb: to_bytes((rgb + rgb.mean(axis=-1, keepdims=True, dtype=np.float32)) / 2),
    "grey-world balance": grey_world,
    "red and blue swapped": lambda rgb: np.ascontiguousarray(rgb[..., ::-1]),
}
