"""The graph network's smallest parts. Tensors are windows x channels x frames x joints, channels last."""

import numpy as np
import torch
from torch import Tensor, nn


def normed_convolution(
    before: int, after: int, kernel: int = 1, stride: int = 1, dilation: int = 1, groups: int = 1
) -> nn.Sequential:
    """A convolution along time with its batch norm, paired so that prediction can fold them."""
    padding = dilation * (kernel // 2)
    convolution = nn.Conv2d(before, after, (kernel, 1), (stride, 1), (padding, 0), (dilation, 1), groups, False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after))


class Neighbours(nn.Module):
    """Gathers each joint's neighbours, one set of channels for each partition, in a single product."""

    adjacency: Tensor

    def __init__(self, adjacency: np.ndarray) -> None:
        super().__init__()
        rows = torch.from_numpy(adjacency).transpose(0, 1).flatten(0, 1)
        self.register_buffer("adjacency", rows.contiguous())
        self.multiplier = nn.Parameter(torch.ones(rows.shape))

    def forward(self, x: Tensor) -> Tensor:
        windows, channels, frames, joints = x.shape
        by_frame = x.permute(0, 2, 3, 1).reshape(-1, joints, channels)
        gathered = torch.bmm((self.adjacency * self.multiplier).expand(len(by_frame), -1, -1), by_frame)
        return gathered.view(windows, frames, joints, -1).permute(0, 3, 1, 2)


class DepthwiseMix(nn.Module):
    """Sums the partitions of each channel with learnt weights, and mixes no channels."""

    def __init__(self, partitions: int, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(partitions, channels) / partitions**0.5)

    def forward(self, x: Tensor) -> Tensor:
        parts = x.split(self.weight.shape[1], dim=1)
        mixed = parts[0] * self.weight[0, :, None, None]
        for part, weight in zip(parts[1:], self.weight[1:], strict=True):
            mixed = torch.addcmul(mixed, part, weight[:, None, None])
        return mixed


def graph_convolution(before: int, after: int, adjacency: np.ndarray, is_depthwise: bool) -> nn.Sequential:
    if is_depthwise:
        return nn.Sequential(Neighbours(adjacency), DepthwiseMix(len(adjacency), after), nn.BatchNorm2d(after))
    return nn.Sequential(Neighbours(adjacency), *normed_convolution(len(adjacency) * before, after))


class Gate(nn.Module):
    """Scales channels, frames or joints by a learnt function of their means. Over channels this is SE."""

    def __init__(self, channels: int, ratio: int, over: str = "channel") -> None:
        super().__init__()
        self.pooled = {"channel": (1, 2), "frame": (2,), "joint": (1,)}[over]
        hidden, gates = max(1, channels // ratio), channels if over == "channel" else 1
        self.score = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, gates), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        means = x.permute(0, 2, 3, 1).mean(self.pooled, keepdim=True)
        return x * self.score(means).permute(0, 3, 1, 2)


class Skip(nn.Module):
    """Adds its input to a layer's output, projected if their shapes differ."""

    def __init__(self, layer: nn.Module, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.layer = layer
        is_same = before == after and stride == 1
        self.project = nn.Identity() if is_same else normed_convolution(before, after, stride=stride)

    def forward(self, x: Tensor) -> Tensor:
        y = self.layer(x)
        return y + self.project(x) if y.requires_grad else y.add_(self.project(x))


class Parallel(nn.ModuleList):
    """Runs its layers on one input, and concatenates their channels."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([layer(x) for layer in self], dim=1)
