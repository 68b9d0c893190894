"""The optimisation loop. It resumes from its checkpoint, and gives the same weights as an unbroken run."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

CHECKPOINT_STEPS = 100
WARM_UP_SHARE, DECAY_SHARE = 0.02, 0.6
WEIGHT_DECAY = 0.03

Progress = Callable[[int, int, float], None]  # steps done, steps in all, loss


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    checkpoint: Path

    def rate_at(self, step: int) -> float:
        done = (step + 0.5) / self.steps
        return self.learning_rate * min(done / WARM_UP_SHARE, 1, (1 - done) / DECAY_SHARE)


def optimise(
    network: nn.Module, loss_at: Callable[[int], Tensor], schedule: Schedule, progress: Progress
) -> None:
    """Minimise `loss_at(step)`, which must depend only on the step and the network."""
    optimisers = _Optimisers(network)
    first_step = 0
    if schedule.checkpoint.exists():
        saved = torch.load(schedule.checkpoint, map_location="cpu")
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers.both, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        first_step = saved["steps"]
    for step in range(first_step, schedule.steps):
        network.zero_grad()
        loss = loss_at(step)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimisers.step(schedule.rate_at(step))
        if (step + 1) % CHECKPOINT_STEPS == 0:
            states = [optimiser.state_dict() for optimiser in optimisers.both]
            partial = schedule.checkpoint.with_suffix(".partial")
            torch.save({"network": network.state_dict(), "optimisers": states, "steps": step + 1}, partial)
            partial.replace(schedule.checkpoint)
        progress(step + 1, schedule.steps, loss.item())


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it, which halves training time. Analysis never uses it."""
    is_fast = (
        torch.cuda.is_bf16_supported()
        if device.type == "cuda"
        else torch.cpu.get_capabilities().get("avx512_bf16")
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=bool(is_fast))


class _Optimisers:
    """Muon for the inner convolutions, which it takes as matrices, and AdamW for the rest."""

    def __init__(self, network: nn.Module) -> None:
        self._kernels = [p for p in network.parameters() if p.ndim == 4 and p.shape[2] == 3]
        self._matrices = [_as_matrix(kernel.detach()) for kernel in self._kernels]
        rest = [p for p in network.parameters() if not any(p is kernel for kernel in self._kernels)]
        self.both: tuple[torch.optim.Optimizer, ...] = (
            torch.optim.Muon(self._matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, weight_decay=0, fused=True),
        )

    def step(self, learning_rate: float) -> None:
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for optimiser in self.both:
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel, so that updating it updates the kernel."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
