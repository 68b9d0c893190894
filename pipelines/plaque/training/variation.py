"""What a camera and its software do to an example, anew each time that it is shown."""

from dataclasses import replace

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, blend, blur, distance_to, size_of
from pipelines.plaque.segment.network.outputs import Map, Scene
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.training.examples import UNSCORED, Example


def vary(dice: Dice, example: Example) -> Example:
    for axis in np.flatnonzero(dice.rng.random(2) < 0.5).tolist():
        rgb, targets = (
            np.asarray(cv2.flip(image, axis), np.uint8) for image in (example.rgb, example.targets)
        )
        example = Example(rgb, targets, example.scene)
    if example.scene == Scene.FLUORESCENCE and dice.oddity(0.65):
        example = _with_film(dice, example)
    light = np.divide(example.rgb, 255, dtype=np.float32)
    if example.scene == Scene.WHITE_LIGHT and dice.oddity(0.35):
        light = _washed_out(dice, light)
    if dice.oddity(0.25):
        light = blur(light, dice.scale(0.5, 2))
    elif dice.oddity(0.3):  # as cameras sharpen
        light = light + dice.between(0.3, 1.2) * (light - blur(light, 1))
    example = replace(example, rgb=_developed(dice, light, example.scene))
    if dice.oddity(0.02):  # software that takes RGB for BGR
        unscored = np.full_like(example.targets, UNSCORED)
        example = Example(np.ascontiguousarray(example.rgb[..., ::-1]), unscored, Scene.OTHER)
    if dice.oddity(0.07):
        example = _framed(dice, example)
    if dice.oddity(0.06):
        _write_on(dice, example.rgb)
    if dice.oddity(0.3):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(dice.between(55, 95))]
        _, encoded = cv2.imencode(".jpg", example.rgb[..., ::-1], quality)
        example = replace(example, rgb=np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)))
    return example


def _with_film(dice: Dice, example: Example) -> Example:
    """On clean teeth only: an even deposit that casts no glow, and that can cover whole teeth.

    A very faint one is no deposit, but the way in which clean enamel varies.
    """
    plaque, size_px = example.targets[..., Map.PLAQUE], size_of(example.rgb)
    tooth = plaque != UNSCORED
    if not tooth.any() or (plaque == 1).any():
        return example
    inward_px = distance_to(~tooth)
    shelter = (
        dice.clouds(size_px, size_px[0] / dice.scale(1, 12))
        - dice.between(0, 6) * inward_px / inward_px.max()
    )
    film = tooth & (shelter >= np.percentile(shelter[tooth], max(dice.between(-8, 98), 0)))
    is_deposit = dice.oddity(0.6)
    strength = 0.2 * 5 ** dice.between(0, 1) ** 1.5 if is_deposit else dice.between(0.02, 0.1)
    passed = 1 - strength * dice.between(0.25, 0.8)
    red_passed = 1 - strength * dice.between(0.2, 0.8)
    coating = np.array([[red_passed, strength * dice.between(0.8, 1.2), 0], [0, passed, 0], [0, 0, passed]])
    rgb = example.rgb.astype(np.float32)
    coated = blend(rgb, cv2.transform(rgb, coating), blur(film, dice.scale(0.3, 1.5 if is_deposit else 6)))
    targets = example.targets.copy()
    targets[film, Map.PLAQUE] = is_deposit
    return Example(coated.clip(0, 255).astype(np.uint8), targets, example.scene)


def _washed_out(dice: Dice, light: Floats) -> Floats:
    """A small intraoral camera: misty and soft, with its lamp close by and its balance pulled toward grey."""
    size_px = size_of(light)
    light = blur(light, dice.scale(0.4, 2.5))
    mean = light.mean(axis=(0, 1)) + 0.02
    light = light * (mean.mean() / mean) ** dice.between(0.3, 1.1)
    light = np.asarray(cv2.transform(light, _saturation(dice.between(0.35, 1))))
    tint = np.array([dice.between(0.85, 1.03), 1, dice.between(0.88, 1.1)], np.float32)
    mist = dice.between(0, 0.4)
    lamp = np.exp(dice.between(0, 0.35) * dice.clouds(size_px, size_px[0] / 2))[..., None]
    return np.asarray(((1 - mist) * light + mist * mean.mean()) * tint * lamp, np.float32)


def _developed(dice: Dice, light: Floats, scene: Scene) -> Bytes:
    """With another white balance, exposure, tone curve and saturation."""
    spread = dice.rng.choice([0.3, 1])
    gains = np.exp(spread * dice.rng.uniform((-0.33, 0, -0.42), (0.3, 0, 0.28)))
    if scene == Scene.WHITE_LIGHT and not dice.oddity(0.25):  # few cameras turn white light green
        gains[0] = max(gains[0], gains[0] ** 0.3)
    exposure = (
        dice.scale(0.35, 1.3)
        if dice.oddity(0.3 if scene == Scene.WHITE_LIGHT else 0.1)
        else dice.scale(0.85, 1.1)
    )
    gamma, saturation = dice.scale(0.6, 1.6) ** spread, dice.scale(0.48, 1.4) ** spread
    toned = cv2.pow(np.maximum(cv2.transform(light, np.diag(exposure * gains)), 0), gamma)
    levels = cv2.transform(np.minimum(toned, 1), 255 * _saturation(saturation))
    return np.asarray(levels.clip(0, 255), np.uint8)


def _saturation(gain: float) -> Floats:
    return np.asarray(gain * np.eye(3) + (1 - gain) / 3, np.float32)


def _framed(dice: Dice, example: Example) -> Example:
    """In a border or a round field stop, which may be shaded or patterned."""
    size_px = size_of(example.rgb)
    y, x = (np.abs(np.linspace(-1, 1, side)) / dice.between(0.65, 1.1) for side in size_px[::-1])
    frame = np.hypot(x, y[:, None]) > 1.1 if dice.oddity(0.3) else np.maximum(x, y[:, None]) > 1
    colour = dice.between(0, 255) * (1 + dice.rng.normal(0, dice.scale(0.01, 0.5), 3))
    pattern = dice.clouds(size_px, dice.scale(2, 400))
    if dice.oddity(0.3):
        pattern = np.sign(np.sin(dice.rng.normal(0, 0.5, 2) @ np.indices(frame.shape).transpose(1, 0, 2)))
    paint = (colour + dice.between(0, 50) * pattern[..., None]).clip(0, 255).astype(np.uint8)
    targets = example.targets.copy()
    targets[frame] = [0 if channel in (Map.TOOTH, Map.CORE) else UNSCORED for channel in Map]
    return Example(np.where(frame[..., None], paint, example.rgb), targets, example.scene)


def _write_on(dice: Dice, rgb: Bytes) -> None:
    colour = dice.rng.choice([0, 60, 255], 3).tolist()
    for y in dice.rng.choice([10, 20, len(rgb) - 14, len(rgb) - 4], 2).tolist():
        text = "".join(dice.rng.choice(list("ADEJNO0123- "), int(dice.between(4, 26))))
        cv2.putText(rgb, text, (4, y), cv2.FONT_HERSHEY_SIMPLEX, dice.between(0.22, 0.4), colour)
