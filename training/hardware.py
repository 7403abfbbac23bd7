"""Device and precision. They follow from the machine and the network, never from a timing."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import nn

from foldwise.cohort import InputError
from foldwise.training.gcn.network import Gcn


def choose_device(wanted: str = "auto") -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted != "auto" and not present[wanted]:
        raise InputError(f"compute.device: PyTorch finds no '{wanted}' device here. Use auto or cpu.")
    return next(name for name in present if present[name]) if wanted == "auto" else wanted


@dataclass(frozen=True)
class Machine:
    """What of a worker decides a member's weights."""

    device: str
    threads: int
    has_bfloat16: bool

    @classmethod
    def here(cls, device: str, threads: int = 1) -> Self:
        if (device := choose_device(device)) == "cuda":
            return cls(device, threads, torch.cuda.is_bf16_supported(including_emulation=False))
        return cls(device, threads, device == "cpu" and torch.cpu._is_avx512_bf16_supported())

    def precision(self, network: nn.Module, wanted: str = "auto") -> str:
        if wanted != "auto":
            return wanted
        # A CPU gains only in wide, dense convolutions.
        is_dense = not any(isinstance(layer, Gcn) or getattr(layer, "groups", 1) > 1 for layer in network.modules())
        return "bfloat16" if self.has_bfloat16 and (is_dense or self.device == "cuda") else "float32"


def batch_size_for(item_values: int, device: str | torch.device) -> int:
    """For prediction. On a CPU, batches whose activations outgrow the cache are slower."""
    if torch.device(device).type == "cpu":
        return max(2, min(4, 800_000 // item_values), min(16, 28_000 // item_values))
    return max(2, min(256, 16_000_000 // item_values))
