"""A member's state between two epochs, from which training goes on exactly as if it had never stopped."""

import io
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from foldwise.cohort import write_bytes


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    # Writing to the file itself, PyTorch reports a full disk as an error of its own.
    torch.save(state, content := io.BytesIO())
    write_bytes(path, content.getbuffer())


def load_checkpoint(path: Path) -> dict[str, Any] | None:
    return torch.load(path, "cpu", weights_only=True) if path.exists() else None


def random_states(device: torch.device) -> list[Tensor]:
    return [source.get_rng_state() for source in _sources(device)]


def restore_random_states(device: torch.device, states: list[Tensor]) -> None:
    for source, state in zip(_sources(device), states, strict=True):
        source.set_rng_state(state)


def _sources(device: torch.device) -> list[Any]:
    return [torch] if device.type == "cpu" else [torch, torch.get_device_module(device)]
