"""The amplitude projection, and the gumline found on it by network and thinning (paper, 5.4)."""

import numpy as np
import torch
from skimage.morphology import skeletonize

from pipelines.periodontal.prepare.region import AIR_ROWS, Region
from pipelines.periodontal.prepare.resampling import COLUMN_MULTIPLE
from pipelines.periodontal.segment.inference import infer
from pipelines.periodontal.segment.network import ProjectionNetwork
from pipelines.periodontal.vocabulary import Bytes, Floats

SHALLOW_ROWS = 14


def project(region: Region) -> Bytes:
    """(2, B-scans, columns): the signal summed along the beam, through all the tissue and its top."""
    air = region.bands[:, : AIR_ROWS // 3].mean(axis=1)  # a glint brightens its whole A-line, air and all
    whole = region.bands[:, AIR_ROWS // 2 :].mean(axis=1)
    shallow = region.bands[:, AIR_ROWS // 2 : AIR_ROWS + SHALLOW_ROWS].mean(axis=1)
    return np.asarray((np.stack([whole, shallow]) - air / 2).clip(0, 255), np.uint8)


def trace_gumline(projection: Bytes, network: ProjectionNetwork) -> Floats:
    """The gumline's column in each B-scan, or NaN where the thinned line is absent or forks."""
    b_scans = projection.shape[1]
    padded = np.pad(projection, ((0, 0), (0, -b_scans % COLUMN_MULTIPLE), (0, 0)), mode="edge")
    logits = infer(
        network, lambda placed: placed.read(torch.from_numpy(padded)[None].to(placed.device)).cpu()
    )
    line = skeletonize(logits[0, :b_scans].numpy() > 0, method="zhang")
    first, last = line.argmax(axis=1), line.shape[1] - 1 - line[:, ::-1].argmax(axis=1)
    return np.where(last - first < line.sum(axis=1), (first + last) / 2, np.nan)
