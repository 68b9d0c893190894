"""A second, plain simulator that shares no code with the product's. Nothing shipped is trained on it.

It paints slabs voxel by voxel: a wedge of gum on a flat tooth, and a block of bone. Light is not slowed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from pipelines.images import Spacing, Volume

AIR, DENTIN, GUM, BONE, ENAMEL = range(5)
TISSUE_OF = np.array([0, 1, 2, 3, 1], np.uint8)


@dataclass(frozen=True)
class Phantom:
    volume: Volume
    labels: np.ndarray
    gumline_mm: np.ndarray
    crest_mm: np.ndarray
    cej_mm: np.ndarray
    distance_mm: np.ndarray


def make_phantom(seed, *, b_scans=16, tilt_deg=0.0, bone=True, gum=True, odd_scanner=False):
    """`odd_scanner` shows bone as stripes of the gum's own brightness, and folds an echo over the picture."""
    rng = np.random.default_rng(seed)
    spacing = Spacing(rng.uniform(0.012, 0.018), rng.uniform(0.034, 0.045), 0.2)
    z, x = np.ogrid[:400, :220]
    z, x = z * spacing.depth_mm - 2.9, x * spacing.a_line_mm - 4.3
    tilt = np.radians(tilt_deg)
    along, height = x * np.cos(tilt) + z * np.sin(tilt), x * np.sin(tilt) - z * np.cos(tilt)
    y = (np.arange(b_scans)[:, None, None] - (b_scans - 1) / 2) * spacing.b_scan_mm
    gumline = rng.uniform(-2.4, -1.6) - rng.uniform(0, 0.08) * y**2
    crest = gumline + rng.uniform(2, 4.5) + 0.15 * np.sin(y + rng.uniform(0, 6))
    cej = gumline + rng.uniform(-1, 1)

    material = np.where(height < 0, DENTIN, AIR) * np.ones((b_scans, 1, 1), int)
    gum_top = rng.uniform(1, 1.6) * np.tanh(np.maximum(along - gumline, 0) / rng.uniform(0.3, 1.2))
    material[(height >= 0) & (height < gum_top) & gum] = GUM
    enamel = np.minimum(rng.uniform(0.25, 0.5) * (cej - along), 1.2)
    material[(height < 0) & (height > -enamel)] = ENAMEL
    bone_top = 0.1 + rng.uniform(0.4, 0.6) * np.sqrt(np.clip((along - crest) / rng.uniform(0.1, 0.8), 0, 1))
    material[(height > 0.1) & (height < bone_top) & bone & gum] = BONE

    bone_brightness = rng.choice([0.35, 2.0]) * rng.uniform(0.85, 1.15)
    amplitude = np.array([0, rng.uniform(0.6, 1.1), 1, bone_brightness, rng.uniform(0.2, 0.45)])[material]
    if odd_scanner:
        amplitude = np.where(material == BONE, 1 + 0.7 * np.sin(25 * height), amplitude)
    fading = np.array([0, 1.4, rng.uniform(0.5, 1.2), 2, 0.3])[material]
    amplitude = amplitude * np.exp(-np.cumsum(fading, axis=1) * spacing.depth_mm)
    amplitude[:, 1:] += rng.uniform(0, 3) * ((material[:, :-1] == AIR) & (material[:, 1:] != AIR))
    if odd_scanner:
        amplitude = np.hypot(amplitude, 0.8 * np.roll(amplitude, (25, 14), axis=(1, 2)))
    speckled = gaussian_filter(amplitude, (0, 0.8, 0.4)) * rng.rayleigh(0.8, amplitude.shape)
    amplitude = speckled + rng.rayleigh(rng.uniform(0.01, 0.04), amplitude.shape)
    if seed % 2:
        samples = (amplitude * 9000).clip(0, 65535).astype(np.uint16)
    else:
        samples = np.interp(20 * np.log10(amplitude), [-42, 8], [0, 255]).astype(np.uint8)

    positions = [line.ravel() * np.cos(tilt) + 4.3 for line in (gumline, crest, cej)]
    positions[1] += 0.1 * np.sin(tilt)
    if rng.random() < 0.5:
        samples, material = samples[..., ::-1], material[..., ::-1]
        positions = [219 * spacing.a_line_mm - position for position in positions]
    return Phantom(Volume(samples, spacing), TISSUE_OF[material], *positions, (crest - gumline).ravel())


def make_retina(seed, b_scans=8):
    """Bright and dark bands, a third of a millimetre in all, that dip at a fovea."""
    rng = np.random.default_rng(seed)
    z, x = np.ogrid[:496, :384]
    z, x = z * 0.0039, (x - 192) * 0.0156
    base = rng.uniform(0.9, 1.3) + rng.uniform(-0.02, 0.02) * x**2 + rng.uniform(-0.05, 0.05) * x
    share = (base - z) / (rng.uniform(0.3, 0.45) * (1 - 0.4 * np.exp(-(x**2) / 0.3)))
    bands = np.array([0, 1, 0.3, 0.8, 0.12, 0.4, 0.18, 0.45, 0.3, 0.9, 0])
    amplitude = bands[np.clip(np.ceil(share * 9), 0, 10).astype(int)] + 0.4 * np.exp(-np.abs(share) * 2) * (
        share < 0
    )
    amplitude = amplitude * rng.rayleigh(0.8, (b_scans, 496, 384)) + rng.rayleigh(0.03, (b_scans, 496, 384))
    return Volume((255 * np.sqrt(amplitude / 2).clip(0, 1)).astype(np.uint8), Spacing(0.0039, 0.0156, 0.12))
