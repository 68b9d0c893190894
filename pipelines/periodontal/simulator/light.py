"""Image formation: single scattering with attenuation, surface reflections, blur, speckle and noise."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pipelines.periodontal.simulator.artefacts import Artefacts, from_db
from pipelines.periodontal.simulator.chance import log_uniform, sometimes, spots, waves
from pipelines.periodontal.simulator.materials import AIR, Layer, Material
from pipelines.periodontal.simulator.scanner import Scanner
from pipelines.periodontal.simulator.texture import Inclusions, Texture
from pipelines.periodontal.simulator.view import View
from pipelines.periodontal.vocabulary import Bytes, Floats

DB_PER_NEPER = 4.343
B_SCANS_AT_ONCE = 3  # few enough to stay in the processor's cache


def layer_numbers(tops_mm: Floats, scanner: Scanner) -> Bytes:
    """(B-scans, depth, A-lines): 0 in the air, then 1, 2, ... for the layers."""
    first_rows = np.ceil(tops_mm / scanner.spacing.depth_mm).clip(0, scanner.depth_samples).astype(np.int16)
    rows = np.arange(scanner.depth_samples, dtype=np.int16)[:, None]
    numbers = np.zeros((tops_mm.shape[1], scanner.depth_samples, tops_mm.shape[2]), np.uint8)
    for first_row in first_rows:
        numbers += (rows >= first_row[:, None]).view(np.uint8)
    return numbers


def scattering_db(numbers: Bytes, materials: list[Material], scanner: Scanner) -> tuple[Floats, Floats]:
    """Each sample's backscatter, and the light that reaches it and returns, over the noise."""
    media = [AIR, *materials]
    loss_db = [2 * DB_PER_NEPER * medium.attenuation_per_mm / medium.refractive_index for medium in media]
    steps_db = _look_up(numbers, np.add(loss_db, scanner.roll_off_db_per_mm) * scanner.spacing.depth_mm)
    backscatter_db = _look_up(numbers, [medium.backscatter_db for medium in media])
    return backscatter_db, scanner.snr_db - np.cumsum(steps_db, axis=1)


def haze(numbers: Bytes, light_db: Floats, scanner: Scanner) -> Floats:
    """Light scattered many times: it fades slowly under the surface, and shows no structure."""
    return from_db(0.4 * light_db + 0.6 * scanner.snr_db + scanner.haze_db) * (numbers > 1)


def illumination_db(view: View, scanner: Scanner, rng: Generator) -> Floats:
    """(B-scans, A-lines): steep surfaces return less light, and the field's sides get less."""
    slope = np.gradient(view.tops_mm[0], scanner.spacing.a_line_mm, axis=1)
    steepness = cv2.blur(2 * slope**2 / (1 + slope**2), (int(rng.integers(1, 12)), 1))
    vignette = sometimes(rng, 0.5, 0, 8) * (2 * scanner.x_mm / scanner.field_mm - 1) ** 2
    uneven = rng.uniform(0, 1.5) * waves(rng, scanner.x_mm, scanner.y_mm[:, None], rng.uniform(1, 8))
    return np.asarray(uneven - scanner.slope_loss_db * steepness - vignette)


def render(view: View, lighting_db: Floats, scanner: Scanner, rng: Generator) -> NDArray[Any]:
    """The stored frames, as (B-scans, depth, A-lines)."""
    artefacts, texture = Artefacts(scanner, rng), Texture(scanner, rng)
    vessels = spots(
        rng, scanner.x_mm, scanner.y_mm, sometimes(rng, 0.6, 0.5, 5), log_uniform(rng, 0.04, 0.25)
    )
    inclusions = Inclusions(view, scanner, rng)
    shadow_db, shadow_from_mm = rng.uniform(2, 12) * vessels, view.tops_mm[0] + sometimes(rng, 0.8, 0.15, 0.9)
    grain = sometimes(rng, 0.4, 0, 1)
    frames = []
    for first in range(0, scanner.b_scans, B_SCANS_AT_ONCE):
        some = slice(first, first + B_SCANS_AT_ONCE)
        numbers = layer_numbers(view.tops_mm[:, some], scanner)
        level_db, light_db = scattering_db(numbers, view.materials, scanner)
        level_db += _look_up(numbers, [0, *(m.texture_db for m in view.materials)]) * texture.of(some)
        level_db += inclusions.of(some) * (numbers == 1 + Layer.CONNECTIVE)
        light_db += lighting_db[some, None]
        light_db -= shadow_db[some, None] * (scanner.depth_mm > shadow_from_mm[some, None])
        power = from_db(level_db + light_db) + haze(numbers, light_db, scanner)
        _add_reflections(power, light_db, view.tops_mm[:, some], view.materials, scanner)
        artefacts.add_to(power, some)
        frames += [scanner.store(_detect(frame, grain, scanner, rng)) for frame in power]
    return np.stack(frames)


def _add_reflections(
    power: Floats, light_db: Floats, tops_mm: Floats, materials: list[Material], scanner: Scanner
) -> None:
    """Add a thin bright line on the first surface, and on each glinting layer where it is present."""
    present = np.diff(tops_mm, axis=0, append=np.inf) > 0.01
    glints = [(tops_mm[0], present[-1], scanner.glint_db)]
    glints += [
        (tops_mm[i], present[i], m.glint_db) for i, m in enumerate(materials) if m.glint_db > AIR.glint_db
    ]
    for top_mm, where, glint_db in glints:
        rows = np.rint(top_mm / scanner.spacing.depth_mm).astype(int)
        b_scan, a_line = np.nonzero(where & (rows >= 0) & (rows < scanner.depth_samples))
        at = b_scan, rows[b_scan, a_line], a_line
        power[at] += from_db(light_db[at] + glint_db) * 0.02 / scanner.spacing.depth_mm


def _detect(power: Floats, grain: float, scanner: Scanner, rng: Generator) -> Floats:
    """Blur a frame, then add noise and speckle: together their intensity is exponential. In dB."""
    spacing = scanner.spacing
    sigma_x, sigma_y = scanner.blur_mm / spacing.a_line_mm, scanner.blur_mm / spacing.depth_mm
    blurred = cv2.GaussianBlur(power, (0, 0), sigma_x, sigmaY=sigma_y)
    rows, columns = power.shape
    speckle = rng.standard_exponential((int(rows / (1 + grain)), int(columns / (1 + grain / 2))), np.float32)
    speckle_db = np.log(cv2.resize(speckle, (columns, rows), interpolation=cv2.INTER_NEAREST) + 1e-6)
    level_db: Floats = DB_PER_NEPER * (np.log(blurred + 1) + scanner.speckle * speckle_db)
    return level_db


def _look_up(numbers: Bytes, values: list[float] | Floats) -> Floats:
    table = np.zeros(256, np.float32)
    table[: len(values)] = values
    return np.asarray(cv2.LUT(numbers.reshape(-1, numbers.shape[-1]), table), np.float32).reshape(
        numbers.shape
    )
