"""The whole analysis of a full-size volume, beside MONAI's BasicUNet alone on as many slices."""

import statistics
import timeit
import tracemalloc

import torch
from monai.networks.nets import BasicUNet

from pipelines.periodontal.model import best_device
from pipelines.periodontal.pipeline import warm_up
from pipelines.periodontal.simulator.volume import simulate_volume
from tests.pipelines.periodontal.scans import run
from tests.pipelines.periodontal.scoring import print_heading, print_row

B_SCANS, YARDSTICK_BATCH = 250, 5


def median_seconds(work, repeats=5):
    work()
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def yardstick_seconds():
    """Timed on a few slices at a time, and scaled to the volume."""
    network, slices = BasicUNet(spatial_dims=2).eval(), torch.rand(YARDSTICK_BATCH, 1, 256, 256)
    with torch.inference_mode():
        return median_seconds(lambda: network(slices)) * B_SCANS / YARDSTICK_BATCH


def main():
    warm_up()
    yardstick = yardstick_seconds()
    volume, large = simulate_volume(11).volume, simulate_volume(11, b_scans=10 * B_SCANS).volume
    assert run(volume).reason is run(large).reason is None
    usual_seconds, large_seconds = median_seconds(lambda: run(volume)), median_seconds(lambda: run(large), 1)
    tracemalloc.start()
    run(volume)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6

    print_heading(f"Speed on {best_device()}, {torch.get_num_threads()} threads", "Path", "Time", "Ratio")
    print_row("MONAI BasicUNet on the CPU, 250 slices of 256×256", f"{yardstick:.1f} s", "")
    print_row("Analysis, 250×1024×250", f"{usual_seconds:.2f} s", f"{yardstick / usual_seconds:.0f}× faster")
    print_row(
        "Analysis, 2500×1024×250", f"{large_seconds:.2f} s", f"{large_seconds / usual_seconds:.1f}× as long"
    )
    print(f"\nThe analysis holds at most {peak_mb:.0f} MB of arrays beside the volume.")


if __name__ == "__main__":
    main()
