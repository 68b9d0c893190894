import copy
from unittest.mock import patch

import pytest
import torch

from pipelines.periodontal.segment.inference import infer
from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.segment.network import ProjectionNetwork
from tests.pipelines.periodontal.devices import on_both, on_device, per_b_scan_mm, reported_mm, verdict
from tests.pipelines.periodontal.scans import run

SECOND_DEVICE = "cpu:1"  # counts as another device, but needs no GPU
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")


@pytest.fixture
def network():
    return copy.deepcopy(load_model().networks.projection)


def assert_agree(first, second, within_mm):
    assert verdict(first) == verdict(second)
    for lengths_mm in (reported_mm, per_b_scan_mm):
        assert lengths_mm(first) == pytest.approx(lengths_mm(second), abs=within_mm, nan_ok=True)


def test_a_sound_device_works_on_one_copy_and_without_tf32(network):
    with on_device(SECOND_DEVICE):
        first, second = (infer(network, lambda placed: placed) for _ in range(2))
        assert not infer(network, lambda _: torch.backends.cudnn.allow_tf32)
    assert first is second is not network


def test_a_device_that_does_not_start_changes_nothing(scan, caplog):
    with on_device("cuda:99"):
        on_cpu, on_broken = on_both(scan.volume)
    assert on_broken.reason is None
    assert_agree(on_cpu, on_broken, within_mm=0)
    assert "The GPU failed" in caplog.text


def test_the_cpu_takes_over_when_memory_runs_out(network):
    def work(placed):
        if placed is not network:
            raise torch.OutOfMemoryError
        return "done"

    with on_device(SECOND_DEVICE):
        assert infer(network, work) == "done"


@pytest.mark.parametrize("factor", [1.001, float("nan")])
def test_a_device_that_miscalculates_is_not_used(network, factor, caplog):
    def spoil(twin, _device):
        twin.maps.weight.mul_(factor)
        return twin

    with on_device(SECOND_DEVICE), patch.object(ProjectionNetwork, "to", spoil):
        assert infer(network, lambda placed: placed) is network
    assert "differs from the CPU's" in caplog.text


def test_a_fault_on_every_device_is_not_hidden(network):
    with on_device(SECOND_DEVICE), pytest.raises(ZeroDivisionError):
        infer(network, lambda _: 1 / 0)


@needs_gpu
def test_the_gpu_agrees_with_the_cpu(scan, caplog):
    assert_agree(*on_both(scan.volume), within_mm=0.01)
    assert "The GPU failed" not in caplog.text


@needs_gpu
def test_a_full_gpu_changes_nothing(scan, findings, caplog):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        assert_agree(run(scan.volume), findings, within_mm=0.01)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "OutOfMemoryError" in caplog.text
