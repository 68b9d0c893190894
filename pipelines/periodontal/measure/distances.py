"""The clinical lengths in each B-scan."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pipelines.periodontal.measure.anatomy import Anatomy
from pipelines.periodontal.measure.pose import ProbePose
from pipelines.periodontal.vocabulary import Floats, Landmark, Mask

PARTNER_REACH_MM = 0.3  # across the tooth, to the nearest point seen on the other line
BONE_SPAN_MM = 1.5  # beyond the crest: the part of the bone that is known to be in sight
THICKNESS_AT_MM = 0.5  # beyond the crest


@dataclass(frozen=True)
class Distances:
    """A value for each B-scan, or NaN. The first three run along the tooth."""

    distance_mm: Floats  # gumline to crest
    bone_level_mm: Floats  # CEJ to crest
    recession_mm: Floats  # CEJ to gumline: negative where gum covers the CEJ
    shortest_distance_mm: Floats  # gumline to the bone's surface, in any direction
    gingival_thickness_mm: Floats  # over the bone, square to the tooth

    @classmethod
    def none(cls, b_scans: int) -> "Distances":
        return cls(*np.full((5, b_scans), np.nan))


def measure_distances(anatomy: Anatomy, pose: ProbePose) -> Distances:
    gumline, crest, cej = pose.to_tooth_frame(anatomy.landmarks).swapaxes(0, 1)

    def along_tooth(start: Floats, end: Floats) -> Floats:
        return anatomy.rootward * (
            (_level_with(start, end) if pose.rotation_deg else end[:, 0]) - start[:, 0]
        )

    distance_mm = along_tooth(gumline, crest)
    return Distances(
        distance_mm,
        along_tooth(cej, crest),
        along_tooth(cej, gumline),
        _shortest_to_bone(anatomy, np.isfinite(distance_mm)),
        _thickness_over_bone(anatomy) * np.cos(np.radians(pose.tilt_deg)),
    )


def _level_with(start: Floats, line: Floats) -> Floats:
    """Where `line` passes each start point, going along the tooth: in another B-scan, if rotated."""
    known = line[np.isfinite(line[:, 0])]
    if not len(known):
        return line[:, 0]
    along, across, _ = known[known[:, 1].argsort()].T
    either_side = across.take(np.searchsorted(across, start[:, 1:2]) - (1, 0), mode="clip")
    is_near = np.abs(start[:, 1:2] - either_side).min(axis=1) <= PARTNER_REACH_MM
    return np.where(is_near, np.interp(start[:, 1], across, along), np.nan)


def _shortest_to_bone(anatomy: Anatomy, measured: Mask) -> Floats:
    """Only where bone was seen below the gumline: elsewhere the nearest bone may be out of sight."""
    beyond_mm = anatomy.beyond(Landmark.CREST)
    bone = np.vstack(
        [anatomy.bone[(beyond_mm > 0) & (beyond_mm < BONE_SPAN_MM)], anatomy.landmarks[:, Landmark.CREST]]
    )
    gumline, shortest_mm = anatomy.landmarks[:, Landmark.GUMLINE], np.full(len(measured), np.nan)
    measured = measured & np.isfinite(gumline[:, 1])
    if measured.any():
        shortest_mm[measured] = KDTree(bone[np.isfinite(bone).all(axis=1)]).query(gumline[measured])[0]
    return shortest_mm


def _thickness_over_bone(anatomy: Anatomy) -> Floats:
    is_there = np.abs(anatomy.beyond(Landmark.CREST) - THICKNESS_AT_MM) < 0.12
    thickness_mm = np.ma.masked_invalid(
        np.where(is_there, anatomy.bone[..., 2] - anatomy.outer[..., 2], np.nan)
    )
    return np.asarray(thickness_mm.mean(axis=1).filled(np.nan))
