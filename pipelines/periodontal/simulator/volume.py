"""Whole simulated scans: one plain and measurable, or any that a clinic might send."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from pipelines.images import Volume
from pipelines.periodontal.simulator.anatomy import Site, random_site
from pipelines.periodontal.simulator.chance import sometimes
from pipelines.periodontal.simulator.light import illumination_db, layer_numbers, render
from pipelines.periodontal.simulator.materials import AIR, mouth_materials, without_bone
from pipelines.periodontal.simulator.scanner import Scanner
from pipelines.periodontal.simulator.view import Pose, View, view_of_other_tissue, view_of_site
from pipelines.periodontal.simulator.visibility import visibility
from pipelines.periodontal.vocabulary import Bytes, Floats, Landmark, Scene


@dataclass(frozen=True)
class SimulatedScan:
    """A volume and its truth. Positions run along each B-scan from its first A-line."""

    volume: Volume
    scene: Scene
    landmarks_mm: Floats  # (B-scans, landmarks, 2): position and optical depth
    visibility: Floats  # (B-scans, landmarks): 0 for no trace in the picture, 1 for plain to see
    view: View
    scanner: Scanner

    @property
    def gumline_mm(self) -> Floats:
        return self.landmarks_mm[:, Landmark.GUMLINE, 0]

    @property
    def crest_mm(self) -> Floats:
        return self.landmarks_mm[:, Landmark.CREST, 0]

    @property
    def cej_mm(self) -> Floats:
        return self.landmarks_mm[:, Landmark.CEJ, 0]

    @property
    def distance_mm(self) -> Floats:
        """From the gumline to the crest, along the tooth."""
        return self.view.along_tooth_mm[:, Landmark.CREST] - self.view.along_tooth_mm[:, Landmark.GUMLINE]

    def labels(self, b_scan: int) -> Bytes:
        """The `Tissue` of each sample of a B-scan, whether or not light reaches it."""
        tissues = np.array([material.tissue for material in (AIR, *self.view.materials)], np.uint8)
        return np.asarray(tissues.take(layer_numbers(self.view.tops_mm[:, [b_scan]], self.scanner)[0]))


def simulate_volume(
    seed: int,
    *,
    b_scans: int = 250,
    depth_samples: int = 1024,
    a_lines: int = 250,
    site: Site | None = None,
    pose: Pose | None = None,
    scanner: Scanner | None = None,
) -> SimulatedScan:
    """A scan through gum that is clear enough to show the bone. By default, of a healthy site held level."""
    rng = np.random.default_rng(seed)
    site = site or Site(seed, distance_mm=rng.uniform(2.6, 3.8))
    scanner = replace(scanner or Scanner(), b_scans=b_scans, depth_samples=depth_samples, a_lines=a_lines)
    return _scan_site(site, pose or Pose(), scanner, rng, clear=True)


def simulate_any(scanner: Scanner, rng: Generator, scene: Scene = Scene.MOUTH) -> SimulatedScan:
    """Any site held in any way, measurable or not; or other tissue, or nothing."""
    if scene == Scene.MOUTH:
        site, pose = _random_site_and_pose(scanner, rng)
        return _scan_site(site, pose, scanner, rng, clear=rng.random() < 0.25)
    if scene == Scene.OTHER_TISSUE:
        scanner = replace(scanner, depth_range_mm=scanner.depth_range_mm * rng.uniform(0.4, 1))
    view = view_of_other_tissue(rng, scanner.x_mm, scanner.y_mm)
    lighting_db = illumination_db(view, scanner, rng) - 200 * (scene == Scene.NOISE)
    volume = Volume(render(view, lighting_db, scanner, rng), scanner.spacing)
    unseen = np.zeros((scanner.b_scans, len(Landmark)))
    return SimulatedScan(volume, scene, view.landmarks_mm, unseen, view, scanner)


def _random_site_and_pose(scanner: Scanner, rng: Generator) -> tuple[Site, Pose]:
    site = random_site(rng)
    gumline_at_mm = rng.uniform(0.7, max(1.5, scanner.field_mm - site.distance_mm - 0.3))
    if rng.random() < 0.15:  # the probe misses the margin, and sees only gum or only tooth
        gumline_at_mm = rng.choice([rng.uniform(-7, 0), scanner.field_mm + rng.uniform(0, 2)])
    pose = Pose(
        gumline_at_mm=gumline_at_mm,
        off_centre_mm=rng.normal(0, 1.6 if scanner.sweep_mm < 2 else 0.6),
        standoff_mm=rng.uniform(0.15, 0.3 * scanner.depth_range_mm),
        tilt_deg=rng.normal(0, 14),
        rotation_deg=rng.normal(0, 9),
        tremor_mm=sometimes(rng, 0.3, 0, 0.04),
        crown_last=rng.random() < 0.5,
    )
    if not 0 < gumline_at_mm < scanner.field_mm:  # keep the steep part of a strong bend in the field
        site = replace(site, bend_per_mm=sometimes(rng, 0.7, 0, 0.5))
        aside_mm = scanner.field_mm / 2 - gumline_at_mm
        return replace(site, summit_mm=aside_mm), pose
    return site, pose


def _scan_site(site: Site, pose: Pose, scanner: Scanner, rng: Generator, *, clear: bool) -> SimulatedScan:
    materials = mouth_materials(rng, crowned=site.crowned, clear=clear)
    if not site.bone_shows:
        materials = without_bone(materials)
    view = view_of_site(site, materials, pose, scanner.x_mm, scanner.y_mm, rng)
    lighting_db = illumination_db(view, scanner, rng)
    seen = visibility(view, lighting_db, scanner)
    if pose.crown_last:
        mirrored_mm = view.landmarks_mm * (-1, 1) + (scanner.x_mm[-1], 0)
        view = replace(view, tops_mm=view.tops_mm[..., ::-1], landmarks_mm=mirrored_mm)
        lighting_db = lighting_db[:, ::-1]
    volume = Volume(render(view, lighting_db, scanner, rng), scanner.spacing)
    return SimulatedScan(volume, Scene.MOUTH, view.landmarks_mm, seen, view, scanner)
