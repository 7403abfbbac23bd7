"""A user's own networks."""

import torch
from torch import nn


def linear(outputs):
    return nn.Sequential(nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(3, outputs))


def misshapen(outputs):
    return nn.Flatten()


class _Exploding(nn.Linear):
    def forward(self, inputs):
        return super().forward(inputs.mean((2, 3))) * (float("nan") if self.training else 1)


def exploding(outputs):
    return _Exploding(3, outputs)


def greedy(outputs):
    network = linear(outputs)
    network.register_forward_pre_hook(
        lambda module, inputs: torch.empty(2**60, dtype=torch.uint8) if module.training else None
    )
    return network
