import pytest
import torch
from torch import nn

from pipelines.periodontal.training.loop import CHECKPOINT_STEPS, Schedule, optimise

STEPS = CHECKPOINT_STEPS + 20


def train(checkpoint, stop_at=None):
    torch.manual_seed(0)
    network, losses = nn.Conv2d(2, 2, 3, padding=1).to(memory_format=torch.channels_last), []

    def loss_at(step):
        if step == stop_at:
            raise KeyboardInterrupt
        picture = torch.randn(1, 2, 8, 8, generator=torch.Generator().manual_seed(step))
        return (network(picture) - picture).square().mean()

    optimise(
        network, loss_at, Schedule(STEPS, 0.05, checkpoint), lambda done, steps, loss: losses.append(loss)
    )
    return network, losses


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    unbroken, losses = train(tmp_path / "unbroken.pt")
    assert losses[-1] < losses[0] / 10
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken.pt", stop_at=CHECKPOINT_STEPS + 5)
    resumed, remaining = train(tmp_path / "broken.pt")
    assert len(remaining) == 20
    assert torch.equal(resumed.weight, unbroken.weight)
