"""What the speed benchmarks share."""

import itertools
import time
from statistics import median

import cv2
import numpy as np
from pydicom import dcmread, uid

from dicom_io.elements import assign
from dicom_io.instances.wrapping import wrap
from node.demo.samples import SUBJECT, write_volume
from pipelines.images import Photo
from pipelines.plaque.simulator import simulate_photo
from tests.support.datasets import as_class, save

_serials = itertools.count()


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def warm_seconds(work, repeats=3):
    work()
    return median(seconds(work) for _ in range(repeats))


def heading(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def full_volume(folder, seed=7):
    """250×1024×250 in 16 bits: 128 MB."""
    volume = dcmread(write_volume(folder / "oct.dcm", seed).path)
    if volume.BitsAllocated == 8:
        volume.set_pixel_data(volume.pixel_array.astype(np.uint16) << 8, "MONOCHROME2", 16)
    return as_class(volume, uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage)


def large_photo():
    """24 megapixels."""
    drawn = simulate_photo(7, size_px=(1280, 853)).photo.rgb
    return wrap(Photo(cv2.resize(drawn, (6000, 4000), interpolation=cv2.INTER_CUBIC)), SUBJECT)


def copies(source, count, folder, per_study=10):
    """New instances, in new studies. Their first pixels differ, or the node would chart only one."""
    paths = []
    for index in range(count):
        if index % per_study == 0:
            assign(source, StudyInstanceUID=uid.generate_uid(), SeriesInstanceUID=uid.generate_uid())
        source.PixelData = next(_serials).to_bytes(4) + source.PixelData[4:]
        paths.append(save(assign(source, SOPInstanceUID=uid.generate_uid()), folder / f"copy-{index}.dcm"))
    return paths
