"""Plaque analysis beside scikit-image's SLIC alone: `python -m tests.benchmarks.plaque_speed`."""

from statistics import median
from timeit import repeat

import cv2
from skimage.segmentation import slic

from pipelines.findings import Status
from pipelines.images import Context, Photo
from pipelines.plaque.fitting.calibration import calibrate_on_clean_teeth, sample_camera
from pipelines.plaque.pipeline import analyse, warm_up
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo

# name, size, runs of SLIC, how many times faster we aim to be
CASES = (("1280×720", (1280, 720), 5, 3), ("24 megapixels", (6000, 4000), 3, 20))


def median_seconds(work, runs):
    return median(repeat(work, number=1, repeat=runs))


def time_case(name, size_px, slic_runs, target):
    drawn = simulate_photo(7, size_px=(1280, round(1280 * size_px[1] / size_px[0])))
    photo = Photo(cv2.resize(drawn.photo.rgb, size_px, interpolation=cv2.INTER_CUBIC))
    assert analyse(photo, Settings(), Context()).status == Status.MEASURED
    ours = median_seconds(lambda: analyse(photo, Settings(), Context()), 9)
    theirs = median_seconds(lambda: slic(photo.rgb, 200), slic_runs)
    print(f"{name}: {ours:.3f} s; SLIC {theirs:.2f} s; {theirs / ours:.1f}× faster (target {target}×)")


def time_calibration():
    photo = simulate_photo(7, coverage_percent=0).photo
    for count in (5, 50):
        seconds = median_seconds(
            lambda n=count: calibrate_on_clean_teeth([sample_camera(photo) for _ in range(n)]), 1
        )
        print(f"Calibration on {count} photos of 1280×720: {seconds:.2f} s")


if __name__ == "__main__":
    warm_up()
    for case in CASES:
        time_case(*case)
    time_calibration()
