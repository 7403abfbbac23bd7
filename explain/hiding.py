"""The ensemble's output with some features hidden. No mask is computed twice, whichever method or class asks."""

import copy
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from foldwise.training import Machine, batch_size_for, in_batches

_HALVED: WeakKeyDictionary[nn.Module, nn.Module] = WeakKeyDictionary()
# Half the bytes fit twice the inputs in the cache, and the weights are laid out anew for every batch.
BFLOAT16_BATCHES = 4


class Hiding:
    def __init__(self, module: nn.Module, inputs: Tensor, baseline: Tensor, features: Tensor) -> None:
        self.module, self.inputs, self.baseline, self.features = module, inputs, baseline, features
        # bfloat16 moves a surrogate's weights far less than sampling does.
        self.precision = Machine.here(inputs.device.type).precision(module)
        self._known: dict[bytes, np.ndarray] = {}

    def __call__(self, shown: np.ndarray) -> np.ndarray:
        """Masks (n x features, true where shown) to probabilities (n x classes)."""
        new = {mask.tobytes(): mask for mask in shown if mask.tobytes() not in self._known}
        if new:
            self._known |= zip(new, self._compute(np.stack(list(new.values()))), strict=True)
        return np.stack([self._known[mask.tobytes()] for mask in shown])

    def _compute(self, shown: np.ndarray) -> np.ndarray:
        device, is_halved = self.inputs.device, self.precision == "bfloat16"
        module = _halved(self.module) if is_halved else self.module

        def output(batch: slice) -> Tensor:
            pixels = torch.from_numpy(shown[batch]).to(device)[:, None, self.features]
            with torch.autocast(device.type, torch.bfloat16, enabled=is_halved):
                return module(torch.where(pixels, self.inputs, self.baseline)).float()

        size = batch_size_for(self.inputs.numel(), device) * (BFLOAT16_BATCHES if is_halved else 1)
        return in_batches(output, len(shown), size, device.type).numpy()


def _halved(module: nn.Module) -> nn.Module:
    """A copy whose convolutions hold bfloat16 weights. Autocast would convert frozen ones on every call."""
    if module not in _HALVED:
        _HALVED[module] = copy.deepcopy(module)
        for layer in _HALVED[module].modules():
            if isinstance(layer, nn.Conv2d):
                layer.bfloat16()
    return _HALVED[module]
