"""The outside OCT data, which is for evaluation only."""

import json

import cv2
import numpy as np

from dicom_io.reading.files import read_dataset
from dicom_io.reading.volumes import read_stack
from pipelines.images import Spacing, Volume

PHANTOMS = ("site-1", "site-2")
# The real B-scans come without spacing. Their field is about 8 mm; their depth range is unknown.
REAL_FIELD_MM, REAL_DEPTHS_MM = 8, (4, 6, 9, 12)


def read_phantom(data, name):
    """The volume, and its true positions by the keys of results.json."""
    path = data / "oct-phantom" / f"{name}.dcm"
    truth = {key: np.array(mm) for key, mm in json.loads(path.with_suffix(".json").read_text()).items()}
    truth["distance_mm"] = np.abs(truth["crest_mm"] - truth["gumline_mm"])
    return read_stack([read_dataset(path)]).volume, truth


def real_b_scans(data):
    for path in sorted((data / "oct-real").glob("bscan-*.png")):
        frame = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).T
        for depth_mm in REAL_DEPTHS_MM:
            yield Volume(frame[None], Spacing(depth_mm / len(frame), REAL_FIELD_MM / frame.shape[1], None))


def read_grid(data, name):
    return np.hsplit(np.loadtxt(data / "oct-real" / f"grid-{name}.csv", delimiter=","), 2)
