"""The shape of a tooth with its gum and bone, as height fields.

The tooth's frame, in mm: `u` runs along the tooth towards the root, `v` across it, and height outwards.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pipelines.periodontal.simulator.chance import log_uniform, sometimes, waves
from pipelines.periodontal.vocabulary import Floats, ramp


@dataclass(frozen=True)
class Site:
    """One place in a mouth. Lengths hold at the middle of the tooth; the seed settles all finer shape."""

    seed: int
    distance_mm: float = 3.2  # gumline to crest
    recession_mm: float = -0.8  # CEJ to gumline: negative where gum covers the CEJ
    gum_mm: float = 0.7  # thickness over the bone
    scallop_per_mm: float = 0.05  # how fast the gumline climbs towards the papillae
    bend_per_mm: float = 0  # curvature along the tooth
    summit_mm: float = 1  # where that curve is level, from the gumline
    defect_mm: float = 0  # depth of a narrow notch in the crest
    crowned: bool = False
    bone_shows: bool = True


@dataclass(frozen=True)
class Shape:
    heights_mm: Floats  # (layers, ...): the top of each `Layer`
    landmarks_u_mm: Floats  # (landmarks, ...): where each `Landmark` lies at that point's `v`


def random_site(rng: Generator) -> Site:
    distance_mm = rng.triangular(0.8, 2.6, 7.2)
    return Site(
        seed=int(rng.integers(2**32)),
        distance_mm=distance_mm,
        recession_mm=max(rng.triangular(-2.8, -0.7, 2.8), 0.5 - distance_mm),
        gum_mm=rng.triangular(0.2, 0.7, 1.7),
        scallop_per_mm=rng.uniform(0, 0.13),
        bend_per_mm=rng.normal(0.01, 0.025) + sometimes(rng, 0.12, 0, 0.16),
        defect_mm=sometimes(rng, 0.15, 0.5, 2.5),
        crowned=rng.random() < 0.1,
        bone_shows=rng.random() > 0.14,
    )


def shape_of(site: Site, u: Floats, v: Floats) -> Shape:
    """Sample the site at the points (u, v). The gumline passes near u = 0."""
    rng = np.random.default_rng(site.seed)
    gumline, crest, cej = lines = _lines(site, rng, v)
    root = (
        -np.hypot(v, radius := rng.uniform(3, 12)) + radius - site.bend_per_mm / 2 * (u - site.summit_mm) ** 2
    )
    root = root + rng.uniform(0, 0.03) * waves(rng, u, v, 5)
    dentin, enamel, enamel_at_gumline = _crown(site, rng, cej - u, cej - gumline)
    notch = sometimes(rng, 0.15, 0.1, 0.6) * _bump(u - gumline + rng.uniform(0.6, 4), rng.uniform(0.1, 0.5))
    dentin, enamel = dentin - notch, enamel - notch
    calculus = enamel + _calculus(rng, u - gumline, v)
    ligament, bone, plate = _bone(rng, u - crest, v)
    sulcus, gum = _gum(site, rng, u - gumline, v, (enamel, enamel_at_gumline), plate)
    bone = np.minimum(bone, gum - 0.15)
    ridges = rng.uniform(0, 0.25) * waves(rng, u, v, rng.uniform(0.3, 1))
    connective = gum - rng.uniform(0.08, 0.4) * (1 + ridges)
    saliva = _saliva(rng, u - gumline, gum, calculus)
    layers = np.stack(
        [saliva, gum, connective, bone, np.minimum(ligament, bone), sulcus, calculus, enamel, dentin]
    )
    return Shape(root + np.maximum.accumulate(layers[::-1])[::-1], lines)


def _lines(site: Site, rng: Generator, v: Floats) -> Floats:
    scallop = -site.scallop_per_mm * np.minimum(v**2, 18)
    gumline, crest, cej = (
        start + share * scallop + rng.uniform(0, 0.1) * waves(rng, v, 0, 6)
        for start, share in (
            (0, 1),
            (site.distance_mm, rng.uniform(0.3, 1)),
            (-site.recession_mm, rng.uniform(0.6, 1)),
        )
    )
    crest = crest + site.defect_mm * _bump(v - rng.uniform(-2, 2), rng.uniform(0.5, 1.1))
    return np.stack([gumline, np.maximum(crest, np.maximum(gumline + 0.6, cej + 0.3)), cej])


def _crown(
    site: Site, rng: Generator, above_cej: Floats, gumline_above_cej: Floats
) -> tuple[Floats, Floats, Floats]:
    """Heights of dentin and enamel, and of enamel at the gumline. A crown ends in a step, not a wedge."""
    full_mm, outward_share = rng.uniform(0.6, 1.6), rng.uniform(0, 1)
    run_mm, power = full_mm / log_uniform(rng, 0.18, 0.75), rng.uniform(0.75, 1.2)
    step_mm, ledge_mm = rng.uniform(0.3, 0.9) * site.crowned, rng.uniform(0, 0.15) * site.crowned

    def wedge(distance: Floats) -> Floats:
        return np.asarray(full_mm * (1 - np.exp(-np.maximum(distance, 0) / run_mm)) ** power)

    shoulder, thickness = ramp(above_cej, 0, 0.08), wedge(above_cej) / (1 + site.crowned)
    dentin = -(1 - outward_share) * thickness - step_mm * shoulder
    return dentin, outward_share * thickness + ledge_mm * shoulder, outward_share * wedge(gumline_above_cej)


def _calculus(rng: Generator, below_gumline: Floats, v: Floats) -> Floats:
    lump = _bump(below_gumline - rng.uniform(-1.2, 0.8), rng.uniform(0.15, 0.5)) - 0.2
    return np.asarray(
        sometimes(rng, 0.18, 0.08, 0.4) * np.maximum(lump, 0) * (1 + 0.2 * waves(rng, below_gumline, v, 0.6))
    )


def _bone(rng: Generator, below_crest: Floats, v: Floats) -> tuple[Floats, Floats, Floats]:
    """Heights of the ligament and the bone, and the swell that the bone gives the gum."""
    gap_mm, thickness_mm = rng.uniform(0.05, 0.28), rng.triangular(0.15, 0.5, 1.5)
    rise = _rounded_rise(rng, below_crest, thickness_mm * log_uniform(rng, 0.25, 3.5))
    undercut = sometimes(rng, 0.4, 0.1, 0.5) * thickness_mm * (1 - rise)
    roughness = 1 + rng.uniform(0, 0.08) * waves(rng, below_crest, v, rng.uniform(0.8, 3))
    flare = rng.uniform(-0.02, 0.15) * np.maximum(below_crest, 0)
    ligament = np.where(below_crest > 0, gap_mm + undercut, -9)
    # The swell is displaced at random, so that the gum's surface never gives the crest away.
    swell = 0.5 + 0.5 * np.tanh((below_crest - rng.normal(0, 0.8)) / rng.uniform(0.5, 2.5))
    bone = ligament + (thickness_mm * roughness + flare - undercut) * rise
    return ligament, bone, (gap_mm + thickness_mm + flare) * swell * rng.uniform(0.2, 1.1)


def _gum(
    site: Site, rng: Generator, below_gumline: Floats, v: Floats, enamel: tuple[Floats, Floats], swell: Floats
) -> tuple[Floats, Floats]:
    """Heights of the gum's underside and of its surface."""
    tooth, tooth_at_gumline = enamel
    along = np.maximum(below_gumline, 0)
    rim_mm = site.gum_mm * rng.uniform(0.5, 1.2)
    body = rim_mm + (site.gum_mm + 0.2 - rim_mm) * (1 - np.exp(-along / rng.uniform(0.8, 3))) + swell
    swelling = sometimes(rng, 0.25, 0.1, 0.6) * _bump(along - rng.uniform(0.4, 1.2), rng.uniform(0.5, 1.2))
    crease = sometimes(rng, 0.3, 0.03, 0.25) * _bump(along - rng.uniform(0.8, 7), rng.uniform(0.1, 0.5))
    body = body + swelling - crease + rng.uniform(0, 0.05) * waves(rng, below_gumline, v, rng.uniform(1.5, 5))
    rise = _rounded_rise(rng, below_gumline, rim_mm * log_uniform(rng, 0.3, 4))
    bed = np.maximum(tooth, tooth_at_gumline * np.exp(-along / rng.uniform(0.7, 3)))
    gum = tooth + (bed - tooth + np.maximum(body, 0.1)) * rise
    gap = sometimes(rng, 0.6, 0.01, 0.14) * (1 - ramp(along, 0, log_uniform(rng, 0.4, 3.5)))
    return np.minimum(tooth + gap, gum), gum


def _saliva(rng: Generator, below_gumline: Floats, gum: Floats, tooth: Floats) -> Floats:
    """A film over everything, and a meniscus in the angle between tooth and gum."""
    meniscus = sometimes(rng, 0.4, 0.03, 0.35) * np.exp(-np.abs(below_gumline) / rng.uniform(0.15, 0.8))
    return np.asarray(np.maximum(gum + sometimes(rng, 0.35, 0.01, 0.1), tooth + meniscus))


def _rounded_rise(rng: Generator, distance: Floats, length_mm: float) -> Floats:
    """From 0 to 1 over `length_mm`: anything from a blunt quarter ellipse to a knife edge."""
    return (1 - (1 - ramp(distance, 0, length_mm)) ** rng.uniform(1.6, 3)) ** rng.triangular(0.4, 0.5, 1.1)


def _bump(distance: Floats, width_mm: float) -> Floats:
    return np.exp(-np.minimum((distance / width_mm) ** 2, 30))
