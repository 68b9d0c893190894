"""Weights files, and the device that runs them."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import safetensors.torch
import torch

from pipelines.periodontal.segment.network import Networks

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights" / "periodontal.safetensors"


@dataclass(frozen=True)
class Model:
    networks: Networks  # on the CPU, where they outlive a GPU that fails
    name: str  # with the digest of its weights


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def load_model(path: Path | None = None) -> Model:
    """The file's networks, ready to run; by default the shipped ones. A replaced file is read again."""
    path = path or SHIPPED_WEIGHTS
    return _model(path.read_bytes(), path)


def save_weights(networks: Networks, path: Path) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in networks.state_dict().items()}
    path.write_bytes(safetensors.torch.save(tensors))


@lru_cache(maxsize=4)
def _model(content: bytes, path: Path) -> Model:
    networks = Networks()
    try:
        networks.load_state_dict(safetensors.torch.load(content))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise ValueError(
            f"{path} does not hold periodontal weights. Make it with `gumline train`."
        ) from error
    return Model(networks.eval(), f"{path.stem} sha256:{hashlib.sha256(content).hexdigest()[:12]}")
