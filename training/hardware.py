"""Device and precision. They follow from the machine and the network, never from a timing."""

import torch
from torch import nn

from foldwise.cohort.errors import InputError
from foldwise.training.gcn.network import Gcn


def choose_device(wanted: str = "auto") -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted != "auto" and not present[wanted]:
        raise InputError(f"compute.device: PyTorch finds no '{wanted}' device here. Use auto or cpu.")
    return next(name for name in present if present[name]) if wanted == "auto" else wanted


def choose_precision(network: nn.Module, device: str, wanted: str = "auto") -> str:
    if wanted != "auto":
        return wanted
    if device == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    # A CPU gains only in wide, dense convolutions, and only with native instructions.
    is_native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    layers = list(network.modules())
    is_dense = not any(isinstance(layer, Gcn) or getattr(layer, "groups", 1) > 1 for layer in layers)
    return "bfloat16" if is_native and is_dense else "float32"


def batch_size_for(item_values: int, device: str | torch.device) -> int:
    """For prediction. On a CPU, batches whose activations outgrow the cache are slower."""
    if torch.device(device).type == "cpu":
        return max(2, min(4, 800_000 // item_values), min(16, 28_000 // item_values))
    return max(2, min(256, 16_000_000 // item_values))
