"""Shows a real mouth under the simulator's light, so that only the light tells the two kinds apart."""

import cv2
import numpy as np

from pipelines.plaque.arrays import Bytes, Floats, Mask, Size, blend, blur, distance_to, size_of
from pipelines.plaque.simulator.anatomy import Anatomy
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.simulator.render import Relief
from pipelines.plaque.training.mouths import Mouth


def view_of(dice: Dice, mouth: Mouth, size_px: Size, close_up_share: float) -> Mouth:
    """From the whole photo to a close-up of a tooth or two, at any angle."""
    angle = dice.between(-180, 180) if dice.oddity(0.25) else dice.between(-12, 12)
    source_px = np.array(size_of(mouth.teeth))
    if source_px[1] > source_px[0] and dice.oddity(0.8):
        angle += 90
    scale = (np.prod(size_px) / np.prod(source_px)) ** 0.5 * dice.scale(0.9, 1.35)
    centre_px = source_px * (0.5 + dice.rng.normal(0, 0.06, 2))
    if dice.oddity(close_up_share):
        width_px = size_px[0] / dice.scale(1.8, 7)
        scale = max(scale, min(width_px / _tooth_width_px(mouth.teeth), 2.5))
        on_teeth = np.argwhere(mouth.teeth[::4, ::4])
        centre_px = 4 * dice.rng.choice(on_teeth)[::-1] + dice.rng.normal(0, 0.1 * size_px[1] / scale, 2)
        margin_px = np.minimum(np.divide(size_px, 2.2 * scale), source_px / 2)
        centre_px = centre_px.clip(margin_px, source_px - margin_px)
    stretch = dice.scale(0.85, 1.18)
    linear = np.diag((stretch, 1 / stretch)) @ cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2]
    matrix = np.c_[linear, np.divide(size_px, 2) - linear @ centre_px]
    smooth = cv2.GaussianBlur(mouth.rgb, (0, 0), 0.35 / scale) if scale < 0.8 else mouth.rgb
    rgb, teeth = (
        np.asarray(
            cv2.warpAffine(image, matrix, size_px, flags=flags, borderMode=cv2.BORDER_REFLECT), np.uint8
        )
        for image, flags in ((smooth, cv2.INTER_LINEAR), (mouth.teeth, cv2.INTER_NEAREST))
    )
    return Mouth(rgb, teeth)


def anatomy_of(dice: Dice, mouth: Mouth, calculus_share: float) -> Anatomy:
    """The outlines say nothing of the gum, so whatever is reddish and lit stands for it."""
    tooth, width_px = mouth.teeth > 0, _tooth_width_px(mouth.teeth)
    red, green, _ = np.moveaxis(blur(mouth.rgb, 2), -1, 0)
    gum = ~tooth & (red > 1.25 * green) & (red > 0.55 * np.median(red[tooth]))
    calculus = _between_teeth(tooth, width_px * dice.between(0.15, 0.5)) & gum
    calculus &= dice.clouds(size_of(tooth), width_px) < 3 * calculus_share - 2
    wire = np.zeros(tooth.shape, np.uint8)
    if dice.oddity(0.06):
        ends = [(x, int(dice.between(0.2, 0.8) * len(wire))) for x in (0, tooth.shape[1])]
        cv2.line(wire, ends[0], ends[1], (1,), max(round(width_px * dice.between(0.05, 0.12)), 2))
    return Anatomy(
        teeth=np.where(calculus, _nearest_tooth(mouth.teeth), mouth.teeth),
        along=(distance_to(gum) / width_px).clip(0, 1),
        calculus=calculus,
        gum=gum & ~calculus,
        lip=np.zeros_like(tooth),
        wire=wire > 0,
        tooth_width_px=width_px,
    )


def relief_of(dice: Dice, mouth: Mouth, anatomy: Anatomy) -> Relief:
    """It keeps the photo's own grain and edges. Without them the network learns to tell drawn from real."""
    rgb, tooth = mouth.rgb.astype(np.float32) + 8, mouth.teeth > 0
    reach_px = 2 * int(np.clip(0.15 * anatomy.tooth_width_px, 2, 8)) + 1
    matte = blur(cv2.morphologyEx(rgb, cv2.MORPH_OPEN, np.ones((reach_px, reach_px), np.uint8)), 1)
    glints = ((rgb - matte).min(axis=-1) / 60 - 0.25).clip(0, 1)
    logs = np.log(np.minimum(rgb, matte + dice.between(4, 20)))
    of_teeth, of_tissue = (
        np.median(logs[area][::7], axis=0) if area.any() else logs[0, 0] for area in (tooth, ~tooth)
    )
    apart = of_teeth - of_tissue
    opacity = _along_edges(tooth, logs @ apart / (apart @ apart + 0.01))
    detail = logs - of_tissue - opacity[..., None] * apart
    # Fluorescence comes from inside a tooth, so it shows less of the surface than reflected light does.
    on_teeth = _weakened(detail, dice.between(0.3, 1), dice.between(0, 0.4)).clip(-2, 0.22)
    on_tissue = _weakened(detail, dice.between(0.2, 0.9), dice.between(0.1, 0.9)).clip(-2, 0.3)
    calculus = blur(anatomy.calculus, 1)
    shading = np.exp(blend(on_tissue, on_teeth, opacity) * (1 - calculus[..., None]))
    strength = np.where(tooth, dice.between(0, 0.9), dice.between(0.3, 1))
    return Relief(shading, (opacity + calculus).clip(0, 1), (glints * strength).astype(np.float32))


def _along_edges(mask: Mask, guide: Floats) -> Floats:
    """He's guided filter, which moves a drawn outline to the edge beside it."""
    mean_mask, mean_guide = blur(mask, 1.5), blur(guide, 1.5)
    slope = (blur(guide * mask, 1.5) - mean_guide * mean_mask) / (blur(guide**2, 1.5) - mean_guide**2 + 0.004)
    fitted = blur(slope, 1) * guide + blur(mean_mask - slope * mean_guide, 1)
    return np.asarray((1.3 * fitted - 0.15).clip(0, 1), np.float32)


def _weakened(logs: Floats, contrast: float, colourfulness: float) -> Floats:
    grey = np.full((3, 3), 1 / 3)
    return np.asarray(cv2.transform(logs, contrast * grey + colourfulness * (np.eye(3) - grey)), np.float32)


def _tooth_width_px(teeth: Bytes) -> float:
    areas_px = np.bincount(teeth.ravel())[1:]
    return float(max(0.9 * np.sqrt(np.percentile(areas_px[areas_px > 0], 75)), 8))


def _between_teeth(tooth: Mask, reach_px: float) -> Mask:
    return np.asarray(~tooth & (distance_to(distance_to(tooth) > reach_px) > reach_px))


def _nearest_tooth(teeth: Bytes) -> Bytes:
    _, nearest = cv2.distanceTransformWithLabels(
        (teeth == 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(teeth[teeth > 0][nearest.astype(np.intp) - 1])
