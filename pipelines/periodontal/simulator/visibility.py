"""Whether a landmark leaves a trace in the picture. The networks learn to answer only where it does."""

import numpy as np

from pipelines.periodontal.simulator.artefacts import from_db
from pipelines.periodontal.simulator.light import haze, layer_numbers, scattering_db
from pipelines.periodontal.simulator.materials import AIR, Layer, Material, without_bone
from pipelines.periodontal.simulator.scanner import Scanner
from pipelines.periodontal.simulator.view import View
from pipelines.periodontal.vocabulary import Floats, Landmark, ramp

HIDDEN_DB, PLAIN_DB = 1.0, 2.2
BESIDE_MM = np.array([0.15, 0.3, 0.45])


def visibility(view: View, lighting_db: Floats, scanner: Scanner) -> Floats:
    """(B-scans, landmarks), from 0 to 1: how much the picture would change without the landmark's tissue."""
    materials = view.materials
    no_gum = [AIR if layer <= Layer.CONNECTIVE else materials[layer] for layer in Layer]
    no_enamel = [materials[Layer.DENTIN if layer == Layer.ENAMEL else layer] for layer in Layer]
    trials = (
        (Landmark.GUMLINE, Layer.EPITHELIUM, no_gum, BESIDE_MM, 0.2),
        (Landmark.CREST, Layer.BONE, without_bone(materials), BESIDE_MM, 0.7),
        (Landmark.CEJ, Layer.ENAMEL, no_enamel, -2 * BESIDE_MM, 0.2),
    )
    rows, seen = np.arange(scanner.b_scans)[:, None], np.empty((scanner.b_scans, len(Landmark)))
    for landmark, layer, without, beside_mm, thickness_mm in trials:
        x_mm = view.landmarks_mm[:, landmark, :1]
        a_lines = np.searchsorted(scanner.x_mm, x_mm + beside_mm).clip(max=scanner.a_lines - 1)
        tops_mm, light_db = view.tops_mm[:, rows, a_lines], lighting_db[rows, a_lines]
        change_db = _picture_db(tops_mm, materials, light_db, scanner) - _picture_db(
            tops_mm, without, light_db, scanner
        )
        into_mm = scanner.depth_mm - tops_mm[layer, :, None]
        total_db = (np.abs(change_db) * ((into_mm >= 0) & (into_mm < thickness_mm))).sum(axis=1).mean(axis=1)
        in_field = (x_mm[:, 0] > 0) & (x_mm[:, 0] < scanner.x_mm[-1])
        in_field &= view.landmarks_mm[:, landmark, 1] < scanner.depth_range_mm - 0.1
        seen[:, landmark] = in_field * ramp(
            total_db * scanner.spacing.depth_mm / thickness_mm, HIDDEN_DB, PLAIN_DB
        )
    return seen


def _picture_db(tops_mm: Floats, materials: list[Material], lighting_db: Floats, scanner: Scanner) -> Floats:
    numbers = layer_numbers(tops_mm, scanner)
    backscatter_db, light_db = scattering_db(numbers, materials, scanner)
    light_db = light_db + lighting_db[:, None]
    power = from_db(backscatter_db + light_db) + haze(numbers, light_db, scanner)
    return 10 * np.log10(power + 10 ** (scanner.faintest_db / 10))
