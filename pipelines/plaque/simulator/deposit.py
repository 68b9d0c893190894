"""Where plaque lies on simulated teeth, and how thick it is."""

import numpy as np

from pipelines.plaque.arrays import Floats, Mask, blur, distance_to, seams, size_of
from pipelines.plaque.simulator.anatomy import Anatomy
from pipelines.plaque.simulator.dice import Dice


def grow_deposit(dice: Dice, anatomy: Anatomy, tooth: Mask, coverage_percent: float) -> tuple[Mask, Floats]:
    """The plaque on `tooth`, and its thickness: 0 on clean enamel, 1 where it hides the enamel."""
    size_px, width_px = size_of(tooth), anatomy.tooth_width_px
    if coverage_percent == 0 or not tooth.any():
        return np.zeros_like(tooth), np.zeros(tooth.shape, np.float32)

    # Plaque starts where a brush misses: at the gum and between the teeth.
    shelter = (
        -dice.scale(0.2, 3) * distance_to(anatomy.gum) / width_px
        - dice.scale(0.2, 3) * distance_to(seams(anatomy.teeth)) / width_px
        - dice.scale(0.3, 2) * anatomy.along
        + dice.scale(0.05, 0.4) * dice.clouds(size_px, width_px * dice.between(0.5, 1.5))
        + dice.scale(0.01, 0.12) * dice.clouds(size_px, width_px * dice.between(0.08, 0.3))
    )
    if is_calculus := dice.variant(0.5):  # it caps the necks, and thins out smoothly toward the biting edge
        inward = distance_to(seams(anatomy.teeth)) / width_px
        shelter = (
            -anatomy.along - dice.between(0.2, 1.5) * inward + 0.12 * dice.clouds(size_px, 1.2 * width_px)
        )
    if dice.oddity(0.2):  # a brush can miss a whole tooth
        shelter += shelter[tooth].std() * dice.scale(0.5, 5) * dice.rng.standard_normal(256)[anatomy.teeth]
    shelter = shelter / (shelter[tooth].std() + 1e-6) + 2 * blur(anatomy.calculus, 0.03 * width_px)
    depth = shelter - np.percentile(shelter[tooth], 100 - coverage_percent)
    plaque = tooth & (depth >= 0)

    visible = 0.2  # the thickness at the border, where the tooth first looks red
    fade = dice.scale(0.1, 0.6) if dice.variant(0.5) else 0.03
    inside = visible + 0.15 * np.tanh(depth / fade) + dice.scale(0.05, 1.5) * depth
    thickness = np.where(depth >= 0, inside, visible * np.exp(np.minimum(depth, 0) / fade))
    if dice.oddity(0.25):  # an even coat with a sharp border
        thickness = plaque * dice.scale(0.2, 1)
    if is_calculus:
        thickness = visible + depth * dice.scale(0.5, 2.5)
        thickness = np.where(
            depth >= 0, thickness, visible * np.exp(np.minimum(depth, 0) / dice.scale(0.1, 0.5))
        )
    mottle = 1 + dice.between(0, 0.12) * dice.clouds(size_px, 0.08 * width_px)
    return plaque, (np.minimum(thickness, dice.between(0.55, 1.2) + 0.3 * is_calculus) * mottle * tooth).clip(
        0, 1
    ).astype(np.float32)
