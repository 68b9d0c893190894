"""The whole analysis of a full-size volume: on the CPU beside MONAI's BasicUNet alone, and on a GPU."""

import logging
import statistics
import timeit
import tracemalloc
from logging.handlers import BufferingHandler

import numpy as np
import torch
from monai.networks.nets import BasicUNet

from pipelines.periodontal.simulator.scanner import Scanner, random_scanner
from pipelines.periodontal.simulator.volume import simulate_any, simulate_volume
from pipelines.periodontal.vocabulary import Scene
from tests.pipelines.periodontal.devices import on_both, on_device, per_b_scan_mm, reported_mm, verdict
from tests.pipelines.periodontal.scans import run
from tests.pipelines.periodontal.scoring import UNSEEN_SEED, print_heading, print_row

B_SCANS, YARDSTICK_BATCH = 250, 5
PAPER_SECONDS = 120
COMPARED_SCENES = [Scene.MOUTH] * 36 + [Scene.OTHER_TISSUE, Scene.NOISE] * 2
AGREEMENT_MM = 0.01


def median_seconds(work, repeats=5):
    work()
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def analysis_seconds(volume, repeats=5):
    assert run(volume).reason is None
    return statistics.median(timeit.repeat(lambda: run(volume), number=1, repeat=repeats))


def yardstick_seconds():
    """Timed on a few slices at a time, and scaled to the volume."""
    network, slices = BasicUNet(spatial_dims=2).eval(), torch.rand(YARDSTICK_BATCH, 1, 256, 256)
    with torch.inference_mode():
        return median_seconds(lambda: network(slices)) * B_SCANS / YARDSTICK_BATCH


def full_size(number, b_scans=B_SCANS):
    return simulate_volume(UNSEEN_SEED + number, b_scans=b_scans, scanner=Scanner(bits=16)).volume


def cpu_speed(usual, large):
    yardstick = yardstick_seconds()
    usual_seconds, large_seconds = analysis_seconds(usual), analysis_seconds(large, 3)
    tracemalloc.start()
    run(usual)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()

    print_heading(f"Speed on the CPU, {torch.get_num_threads()} threads", "Path", "Time", "Ratio")
    print_row("MONAI BasicUNet, 250 slices of 256×256", f"{yardstick:.1f} s", "")
    print_row("Analysis, 250×1024×250", f"{usual_seconds:.2f} s", f"{yardstick / usual_seconds:.0f}× faster")
    print_large_row(large_seconds, usual_seconds)
    print(f"\nThe analysis holds at most {peak_mb:.0f} MB of arrays beside the volume.")


def gpu_speed(usual, large):
    each_seconds = [analysis_seconds(volume, 9) for volume in (usual, *map(full_size, range(1, 5)))]
    seconds = statistics.median(each_seconds)
    print_heading(f"Speed on {torch.cuda.get_device_name()}", "Path", "Time", "Ratio")
    print_row(
        "Analysis, 250×1024×250, 5 volumes",
        f"{seconds:.3f} s ({min(each_seconds):.3f}–{max(each_seconds):.3f})",
        f"{PAPER_SECONDS / seconds:.0f}× faster than the paper",
    )
    print_large_row(analysis_seconds(large, 3), each_seconds[0])
    print(f"\nThe analysis holds at most {torch.cuda.max_memory_allocated() / 1e6:.0f} MB on the GPU.")


def print_large_row(large_seconds, usual_seconds):
    ratio = large_seconds / usual_seconds
    print_row("Analysis, 2500×1024×250", f"{large_seconds:.2f} s", f"{ratio:.1f}× as long")


def varied_volumes():
    """Any site, pose and scanner that the simulator can make, measurable or not."""
    for number, scene in enumerate(COMPARED_SCENES):
        rng = np.random.default_rng([UNSEEN_SEED, number, B_SCANS])
        yield simulate_any(random_scanner(rng, B_SCANS, 7.5, depth_pitch_mm=0.015), rng, scene).volume


def gpu_agreement():
    pairs = [on_both(volume) for volume in varied_volumes()]
    alike = [pair for pair in pairs if verdict(pair[0]) == verdict(pair[1])]
    columns = "Values", "Count", "On one device only", "Changed", f"By over {AGREEMENT_MM} mm", "Most"
    print_heading(f"The GPU against the CPU, on {len(pairs)} volumes", *columns)
    for name, lengths_mm in {"Reported": reported_mm, "For each B-scan": per_b_scan_mm}.items():
        cpu_mm, gpu_mm = (np.concatenate([*map(lengths_mm, side)]) for side in zip(*alike, strict=True))
        apart_mm = np.abs(cpu_mm - gpu_mm)[np.isfinite(cpu_mm + gpu_mm)].round(6)
        counts = (np.isnan(cpu_mm) != np.isnan(gpu_mm), apart_mm > 0, apart_mm > AGREEMENT_MM)
        print_row(name, len(apart_mm), *map(np.count_nonzero, counts), f"{apart_mm.max():.3f} mm")
    refused = sum(on_cpu.reason is not None for on_cpu, _ in pairs)
    print(f"\nThe CPU refused {refused}. Refusals or caveats differ on {len(pairs) - len(alike)}.")


def main():
    usual, large = full_size(0), full_size(0, 10 * B_SCANS)
    with on_device("cpu"):
        cpu_speed(usual, large)
    if not torch.cuda.is_available():
        print("\nThere is no GPU here, so the GPU's row is unmeasured.")
        return
    logging.getLogger("pipelines.periodontal.segment.inference").addHandler(
        failures := BufferingHandler(10**6)
    )
    gpu_speed(usual, large)
    gpu_agreement()
    assert not failures.buffer, f"These are not the GPU's figures. {failures.buffer[0].getMessage()}"


if __name__ == "__main__":
    main()
