"""How each layer treats light. The ranges are far wider than published values, since scanners differ."""

from dataclasses import dataclass, replace
from enum import IntEnum

from numpy.random import Generator

from pipelines.periodontal.simulator.chance import log_uniform, sometimes
from pipelines.periodontal.vocabulary import GINGIVA_INDEX, Tissue


@dataclass(frozen=True)
class Material:
    tissue: Tissue
    refractive_index: float
    backscatter_db: float  # relative to the gum's connective tissue
    attenuation_per_mm: float  # intensity falls as exp(-2 × this × depth)
    texture_db: float = 0
    glint_db: float = -60  # the reflection from its top surface


AIR = Material(Tissue.BACKGROUND, 1, -90, 0)


class Layer(IntEnum):
    """The order in which a beam meets them. One that is absent has no thickness."""

    SALIVA = 0
    EPITHELIUM = 1
    CONNECTIVE = 2
    BONE = 3
    LIGAMENT = 4
    SULCUS = 5
    CALCULUS = 6
    ENAMEL = 7
    DENTIN = 8


def mouth_materials(rng: Generator, *, crowned: bool, clear: bool) -> list[Material]:
    """One material for each `Layer`. A `clear` gum lets enough light through to show distinct bone."""
    fading = log_uniform(rng, 0.3, 0.9 if clear else 3.5)
    texture_db = rng.uniform(0, 2.2)
    connective = Material(
        Tissue.GINGIVA, GINGIVA_INDEX, 0, fading, texture_db, sometimes(rng, 0.15, 50, 64) - 60
    )
    bone_db = rng.uniform(5 if clear else 0, 9) * (1 if rng.random() < 0.5 else -rng.uniform(1, 2))
    return [
        Material(Tissue.BACKGROUND, 1.34, rng.uniform(-45, -14), 0.05),
        Material(
            Tissue.GINGIVA, GINGIVA_INDEX, rng.uniform(-9, 3), fading * rng.uniform(0.4, 1), texture_db / 2
        ),
        connective,
        Material(
            Tissue.BONE,
            1.55,
            bone_db,
            log_uniform(rng, 0.5, 4),
            rng.uniform(0, 3),
            sometimes(rng, 0.3, 55, 70) - 60,
        ),
        replace(connective, backscatter_db=rng.uniform(-18, 1), attenuation_per_mm=log_uniform(rng, 0.5, 10)),
        Material(Tissue.BACKGROUND, 1.34, rng.uniform(-30, -4), 0.1),
        Material(Tissue.TOOTH, rng.uniform(1.5, 2.1), rng.uniform(-2, 10), log_uniform(rng, 1, 6), 2),
        _restoration(rng) if crowned else _enamel(rng),
        Material(
            Tissue.TOOTH,
            1.54,
            rng.triangular(-12, 0, 7),
            log_uniform(rng, 0.5, 3.5),
            rng.uniform(0, 1.5),
            sometimes(rng, 0.4, 48, 66) - 60,
        ),
    ]


def _enamel(rng: Generator) -> Material:
    backscatter_db, glint_db = rng.triangular(-28, -8, 4), sometimes(rng, 0.4, 48, 68) - 60
    return Material(
        Tissue.TOOTH, 1.631, backscatter_db, log_uniform(rng, 0.08, 0.9), rng.uniform(0, 1.5), glint_db
    )


def _restoration(rng: Generator) -> Material:
    """Metal, or anything from glassy ceramic to dense zirconia."""
    if rng.random() < 0.25:
        return Material(Tissue.TOOTH, 1.5, 8, 40, glint_db=15)
    return Material(
        Tissue.TOOTH, rng.uniform(1.5, 2.1), rng.uniform(-15, 8), log_uniform(rng, 0.3, 4), glint_db=0
    )


def without_bone(materials: list[Material]) -> list[Material]:
    """The same mouth, with bone and ligament that look just like the gum over them."""
    gum = replace(materials[Layer.CONNECTIVE], glint_db=AIR.glint_db)
    return [gum if layer in (Layer.BONE, Layer.LIGAMENT) else materials[layer] for layer in Layer]
