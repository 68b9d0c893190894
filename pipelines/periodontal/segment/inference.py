"""Run a network on the GPU where there is a sound one, and otherwise on the CPU, to the same result."""

import copy
import logging
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

import torch

from pipelines.periodontal.segment.model import best_device
from pipelines.periodontal.segment.network import UNet

NetworkT = TypeVar("NetworkT", bound=UNet)
ResultT = TypeVar("ResultT")

PROBE_SHAPE = (96, 208)
LARGEST_RELATIVE_ERROR = 2e-5  # between the rounding of float32 and that of TF32
_log = logging.getLogger(__name__)


def infer(network: NetworkT, work: Callable[[NetworkT], ResultT]) -> ResultT:
    """`work` is given the network, or its copy on the GPU, and must bring its result back to the CPU."""
    # By default cuDNN multiplies in TF32, which keeps 10 bits of float32's 23.
    exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    with torch.inference_mode(), exact:
        if (device := best_device()) != network.device:
            try:
                return work(_checked_copy(network, device))
            except Exception as error:  # a fault that is not the GPU's comes again below
                _log.warning("The GPU failed, so the CPU does its work: %r", error)
        return work(network)


@lru_cache(maxsize=8)
def _checked_copy(network: NetworkT, device: torch.device) -> NetworkT:
    """Made once: training changes a copy, never a network that has been run here."""
    twin = copy.deepcopy(network).to(device)
    probe = torch.randint(256, (2, network.inputs, *PROBE_SHAPE), generator=torch.Generator().manual_seed(0))
    expected, found = network(probe)[0], twin(probe.to(device))[0].cpu()
    error = float((found - expected).norm() / expected.norm())
    if not error <= LARGEST_RELATIVE_ERROR:  # NaN fails too
        raise ArithmeticError(f"Its result differs from the CPU's by {error:.0e}.")
    return twin
