"""The graph network's smallest parts. Tensors are windows x channels x joints x frames, channels last."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


def normed_convolution(
    before: int, after: int, kernel: int = 1, stride: int = 1, dilation: int = 1, groups: int = 1
) -> nn.Sequential:
    """A convolution along time with its batch norm, paired so that prediction can fold them."""
    padding = dilation * (kernel // 2)
    convolution = nn.Conv2d(before, after, (1, kernel), (1, stride), (0, padding), (1, dilation), groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after))


class Neighbours(nn.Module):
    """Replaces each joint by one row for each partition: the weighted sum of its neighbours there.

    The adjacency is sparse, and a joint's frames and channels lie together in memory. So this is a bag of
    embeddings, which runs several times faster than a matrix product.
    """

    senders: Tensor
    starts: Tensor
    adjacency: Tensor

    def __init__(self, adjacency: np.ndarray) -> None:
        super().__init__()
        rows = adjacency.swapaxes(0, 1).reshape(-1, adjacency.shape[1])
        receivers, senders = rows.nonzero()
        self.register_buffer("senders", torch.tensor(senders), persistent=False)
        self.register_buffer("starts", torch.tensor(receivers.searchsorted(range(len(rows)))), persistent=False)
        self.register_buffer("adjacency", torch.tensor(rows[receivers, senders]), persistent=False)
        self.multiplier = nn.Parameter(torch.ones(len(senders)))

    def forward(self, x: Tensor) -> Tensor:
        windows, channels, joints, frames = x.shape
        window = torch.arange(windows, device=x.device)[:, None]
        gathered = functional.embedding_bag(
            torch.add(self.senders, window, alpha=joints).view(-1),
            x.permute(0, 2, 3, 1).reshape(windows * joints, -1),
            torch.add(self.starts, window, alpha=len(self.senders)).view(-1),
            mode="sum",
            per_sample_weights=(self.adjacency * self.multiplier).to(x.dtype).repeat(windows),
        )
        return gathered.view(windows, -1, frames, channels).permute(0, 3, 1, 2)


def graph_convolution(before: int, after: int, adjacency: np.ndarray, is_depthwise: bool) -> nn.Sequential:
    partitions = (len(adjacency), 1)
    mix = nn.Conv2d(before, after, partitions, partitions, groups=before if is_depthwise else 1, bias=False)
    return nn.Sequential(Neighbours(adjacency), mix, nn.BatchNorm2d(after))


class Gate(nn.Module):
    """Scales channels, frames or joints by a learnt function of their means. Over channels this is SE."""

    def __init__(self, channels: int, ratio: int, over: str = "channel") -> None:
        super().__init__()
        self.pooled = {"channel": (1, 2), "frame": (1,), "joint": (2,)}[over]
        hidden, gates = max(1, channels // ratio), channels if over == "channel" else 1
        self.score = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, gates), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        means = x.permute(0, 2, 3, 1).mean(self.pooled, keepdim=True)
        return x * self.score(means).permute(0, 3, 1, 2)


class Skip(nn.Module):
    """Adds its input to a layer's output, projected if their shapes differ."""

    def __init__(self, layer: nn.Module, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.layer, self.stride = layer, stride
        self.project = nn.Identity() if before == after and stride == 1 else normed_convolution(before, after)

    def forward(self, x: Tensor) -> Tensor:
        # Frames are skipped here because a strided 1x1 convolution of few channels crashes oneDNN's backward pass.
        y, skipped = self.layer(x), self.project(x[..., :: self.stride])
        return y + skipped if y.requires_grad else y.add_(skipped)


class Parallel(nn.ModuleList):
    """Runs its layers on one input, and concatenates their channels."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([layer(x) for layer in self], dim=1)
