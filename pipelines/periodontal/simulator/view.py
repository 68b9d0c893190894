"""What lies under each A-line, once the probe is held over a site or over something else."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pipelines.periodontal.simulator.anatomy import Site, shape_of
from pipelines.periodontal.simulator.chance import log_uniform, sometimes, waves
from pipelines.periodontal.simulator.materials import AIR, Layer, Material
from pipelines.periodontal.vocabulary import Floats, Landmark, Tissue

PROFILE_STEP_MM = 0.0125
LANDMARK_LAYERS = (Layer.EPITHELIUM, Layer.BONE, Layer.DENTIN)


@dataclass(frozen=True)
class Pose:
    """How the probe is held."""

    gumline_at_mm: float = 2.4  # along the middle B-scan, from the crown's side
    off_centre_mm: float = 0
    standoff_mm: float = 0.9  # air above the nearest tissue
    tilt_deg: float = 0  # in the B-scan's plane
    rotation_deg: float = 0  # about the beam
    tremor_mm: float = 0  # movement from one B-scan to the next
    crown_last: bool = False  # the other jaw


@dataclass(frozen=True)
class View:
    tops_mm: Floats  # (layers, B-scans, A-lines): optical depth of each layer's top
    materials: list[Material]
    landmarks_mm: Floats  # (B-scans, landmarks, 2): position along the B-scan and optical depth, or NaN
    along_tooth_mm: Floats  # (B-scans, landmarks): on the line down the tooth through the gumline


def view_of_site(
    site: Site, materials: list[Material], pose: Pose, x_mm: Floats, y_mm: Floats, rng: Generator
) -> View:
    """Cut the site along each B-scan, and turn the cuts by the probe's tilt. Beams are not bent."""
    first_mm, last_mm = 1.3 * (x_mm[[0, -1]] - pose.gumline_at_mm) + (-3, 3)
    s = np.arange(first_mm, last_mm, PROFILE_STEP_MM, dtype=np.float32)
    y = (y_mm[:, None] + pose.off_centre_mm).astype(np.float32)
    rotation, tilt = np.radians([pose.rotation_deg, pose.tilt_deg], dtype=np.float32)
    u, v = s * np.cos(rotation) + y * np.sin(rotation), y * np.cos(rotation) - s * np.sin(rotation)
    shape = shape_of(site, u, v)
    shake_x, shake_z = rng.normal(0, pose.tremor_mm, (2, len(y_mm), 1))
    x = s * np.cos(tilt) + shape.heights_mm * np.sin(tilt) + pose.gumline_at_mm + shake_x
    z = s * np.sin(tilt) - shape.heights_mm * np.cos(tilt) + shake_z
    unfolded_x = np.minimum.accumulate(x[..., ::-1], axis=-1)[..., ::-1]  # an overhang hides what is under it
    depths = np.array(
        [
            [np.interp(x_mm, *cut) for cut in zip(*layer, strict=True)]
            for layer in zip(unfolded_x, z, strict=True)
        ]
    )
    lift_mm = pose.standoff_mm - depths.min()
    depths = np.maximum.accumulate(depths + lift_mm)

    rows, landmarks_mm = np.arange(len(y_mm)), np.empty((len(y_mm), len(Landmark), 2))
    for landmark, layer in zip(Landmark, LANDMARK_LAYERS, strict=True):
        tip = np.where(u > shape.landmarks_u_mm[landmark], x[layer], np.inf).argmin(axis=1)
        tip_x, tip_z = x[layer, rows, tip] - PROFILE_STEP_MM / 2, z[layer, rows, tip] + lift_mm
        if landmark != Landmark.GUMLINE:
            above = depths[:, rows, np.searchsorted(x_mm, tip_x).clip(1, len(x_mm)) - 1]
            tip_z = _optical(np.minimum(np.vstack([above, tip_z]), tip_z), [*materials, AIR])[-1]
        landmarks_mm[:, landmark] = np.column_stack([tip_x, tip_z])
    if site.crowned:
        landmarks_mm[:, Landmark.CEJ] = np.nan
    along_tooth_mm = shape.landmarks_u_mm[:, rows, (u > shape.landmarks_u_mm[0]).argmax(axis=1)]
    return View(_optical(depths, materials), materials, landmarks_mm, along_tooth_mm.T)


def view_of_other_tissue(rng: Generator, x_mm: Floats, y_mm: Floats) -> View:
    """Something that is not in a mouth: a retina's thin layers with a pit, or a cornea's dome."""
    x, y = np.meshgrid(x_mm - x_mm[-1] * rng.uniform(0.3, 0.7), y_mm)
    is_cornea = rng.random() < 0.15
    count = 3 if is_cornea else int(rng.integers(4, 11))
    thickness = rng.dirichlet(np.full(count, 2.0)) * log_uniform(rng, 0.18, 0.9)
    pit = sometimes(rng, 0.7, 0.4, 1) * np.exp(-(x**2 + y**2) / rng.uniform(0.15, 1.5)) * (not is_cornea)
    curve = rng.uniform(0.04, 0.09) if is_cornea else rng.normal(-0.005, 0.012)
    base = curve * (x**2 + y**2) + rng.normal(0, 0.06) * x + rng.uniform(0, 0.1) * waves(rng, x, y, 7)
    heights = [share * (1 - pit * (layer < count * 0.6)) for layer, share in enumerate(thickness)]
    depths = base - np.cumsum([0 * pit, *heights[::-1]], axis=0)[::-1]
    levels_db = rng.uniform(-8, 0, count) if is_cornea else rng.uniform(-20, 4, count)
    materials = [Material(Tissue.BACKGROUND, 1.38, level, rng.uniform(0, 1.2), 1) for level in levels_db]
    choroid = Material(
        Tissue.BACKGROUND, 1.38, rng.uniform(-14, 0), log_uniform(rng, 1.5, 10), rng.uniform(0, 4)
    )
    materials.append(AIR if is_cornea or rng.random() < 0.25 else choroid)
    nothing = np.full((len(y_mm), len(Landmark), 2), np.nan)
    tops_mm = _optical(depths - depths.min() + rng.uniform(0.2, 1.2), materials)
    return View(tops_mm, materials, nothing, nothing[..., 0])


def _optical(depths_mm: Floats, materials: list[Material]) -> Floats:
    """OCT measures delay, so each layer appears thicker by its refractive index."""
    indices = [material.refractive_index for material in (AIR, *materials[:-1])]
    thickness = np.diff(depths_mm, axis=0, prepend=0)
    return np.cumsum((thickness.T * indices).T, axis=0, dtype=np.float32)
