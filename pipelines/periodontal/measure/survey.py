"""The stages before and after the networks, in order. What to report is decided afterwards."""

from dataclasses import dataclass

import numpy as np

from pipelines.images import Volume
from pipelines.periodontal.measure.anatomy import Anatomy, outer_surface_mm, place_anatomy
from pipelines.periodontal.measure.distances import Distances, measure_distances
from pipelines.periodontal.measure.motion import Motion, measure_motion
from pipelines.periodontal.measure.pose import ProbePose, estimate_pose
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.prepare.energy import correct_energy
from pipelines.periodontal.prepare.reconstruction import reconstruct_on_grid
from pipelines.periodontal.prepare.region import Region, find_region
from pipelines.periodontal.prepare.resampling import Grid, log_frames, to_log
from pipelines.periodontal.segment.lines import Lines
from pipelines.periodontal.segment.segmentation import Segmentation
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.vocabulary import Bytes, Floats


@dataclass(frozen=True)
class Survey:
    region: Region
    projection: Bytes
    segmentation: Segmentation
    lines: Lines
    outer_mm: Floats
    anatomy: Anatomy
    pose: ProbePose
    motion: Motion
    distances: Distances


def survey_lines(
    region: Region, projection: Bytes, segmentation: Segmentation, lines: Lines, calibration: Calibration
) -> Survey:
    outer_mm = outer_surface_mm(region, segmentation.labels)
    anatomy = place_anatomy(region, segmentation.labels, lines, outer_mm, calibration)
    pose, motion = estimate_pose(anatomy), measure_motion(region, segmentation)
    distances = measure_distances(anatomy, pose)
    return Survey(region, projection, segmentation, lines, outer_mm, anatomy, pose, motion, distances)


def prepare_region(
    volume: Volume, settings: Settings, calibration: Calibration, top_rows: Floats | None = None
) -> Region:
    if calibration.intensity_scale:
        settings = settings.model_copy(update={"intensity_scale": calibration.intensity_scale})
    frames, grid = prepare_frames(volume, settings)
    if calibration.energy:
        correct_energy(frames, np.array(calibration.energy, np.float32))
    return find_region(frames, grid, top_rows)


def prepare_frames(volume: Volume, settings: Settings) -> tuple[Floats, Grid]:
    if volume.spacing is None:
        raise ValueError("The scan does not state its pixel spacing: add it to the scanner's device profile.")
    if settings.raw_spectra:
        amplitudes, grid = reconstruct_on_grid(volume.samples, volume.spacing)
        return to_log(amplitudes), grid
    grid = Grid(volume.samples.shape[1:], volume.spacing)
    return log_frames(volume.samples, grid, settings.intensity_scale), grid
