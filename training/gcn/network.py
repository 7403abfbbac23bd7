"""Assemble a graph network from its choices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from foldwise.training.gcn.choices import GcnChoices
from foldwise.training.gcn.graphs import adjacency
from foldwise.training.gcn.layers import Gate, Parallel, Skip, graph_convolution, normed_convolution

VELOCITY = 1
ATTENTION_RATIO = 4


def streams(positions: Tensor, parents: list[int]) -> tuple[Tensor, Tensor, Tensor]:
    """Position, velocity (forward difference, zero in the last frame) and bone (joint minus parent)."""
    velocity = torch.diff(positions, dim=2, append=positions[:, :, -1:])
    return positions, velocity, positions - positions[..., parents]


class Gcn(nn.Module):
    """Takes positions as windows x 2 x frames x joints."""

    known_velocity: Tensor | None = None

    def __init__(self, choices: GcnChoices, parents: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.parents = list(parents)
        # Velocities are tiny, so a moving average would need hundreds of steps to forget its initial variance of one.
        self.input_norm = nn.BatchNorm1d(3 * 2 * len(parents), momentum=None)
        branches = [_input_branch(choices, parents) for _ in range(3)]
        self.branches = nn.ModuleList(branch for branch, _ in branches)
        self.main, channels = _main_levels(choices, parents, 3 * branches[0][1])
        self.is_spatial = choices.pooling == "spatial"
        pooling = [nn.Linear(channels * len(parents), channels)] if self.is_spatial else []
        self.classifier = nn.Sequential(*pooling, nn.Linear(channels, outputs))

    def normed_streams(self, positions: Tensor) -> list[Tensor]:
        # Each joint's coordinate is normalised by itself, or their offsets would drown their movement.
        stacked = torch.cat(streams(positions, self.parents), dim=1).transpose(2, 3)
        normed = self.input_norm(stacked.flatten(1, 2)).view(stacked.shape).chunk(3, dim=1)
        return [stream.contiguous(memory_format=torch.channels_last) for stream in normed]

    def forward(self, positions: Tensor) -> Tensor:
        branched = [
            self.known_velocity.expand(len(x), -1, -1, -1)
            if index == VELOCITY and self.known_velocity is not None
            else branch(x)
            for index, (branch, x) in enumerate(zip(self.branches, self.normed_streams(positions), strict=True))
        ]
        features = self.main(torch.cat(branched, 1))
        by_joint = features.permute(0, 2, 3, 1).mean(dim=2)
        return self.classifier(by_joint.flatten(1) if self.is_spatial else by_joint.mean(dim=1))


@contextmanager
def velocities_as_in(module: nn.Module, window: Tensor, known: dict[nn.Module, Tensor]) -> Iterator[None]:
    """For inputs that move as `window` does, skip each network's velocity branch. `known` keeps its outputs."""
    networks = [layer for layer in module.modules() if isinstance(layer, Gcn)]
    try:
        for network in networks:
            if network not in known:
                with torch.no_grad():
                    known[network] = network.branches[VELOCITY](network.normed_streams(window)[VELOCITY])
            network.known_velocity = known[network]
        yield
    finally:
        for network in networks:
            network.known_velocity = None


@dataclass(frozen=True)
class _ModulePlan:
    """A module is a spatial block, a temporal block and optional attention."""

    choices: GcnChoices
    graph: np.ndarray
    block: str
    residual: str
    scales: int
    width: int
    stride: int = 1
    level: int = 0

    @property
    def channels(self) -> int:
        return _channels(self.choices, self.block, self.width)

    def build(self, before: int) -> nn.Module:
        after, choices = self.channels, self.choices
        spatial = self._block(before, lambda a, b, depthwise: graph_convolution(a, b, self.graph, depthwise))
        temporal: nn.Module = self._temporal(1)
        if self.scales > 1:
            scales = Parallel(self._temporal(dilation) for dilation in range(1, self.scales + 1))
            temporal = nn.Sequential(scales, _activation(choices), normed_convolution(self.scales * after, after))
        temporal = nn.Sequential(temporal, *self._squeeze("outer", after))
        if self.residual in ("block", "dense"):
            spatial, temporal = Skip(spatial, before, after, 1), Skip(temporal, after, after, self.stride)
        both: nn.Module = nn.Sequential(spatial, _activation(choices), temporal)
        if self.residual in ("module", "dense"):
            both = Skip(both, before, after, self.stride)
        attention = [] if choices.attention == "none" else [Gate(after, ATTENTION_RATIO, choices.attention)]
        return nn.Sequential(both, _activation(choices), *attention)

    def _temporal(self, dilation: int) -> nn.Module:
        kernel = self.choices.temporal_kernel
        return self._block(
            self.channels,
            lambda a, b, depthwise: normed_convolution(a, b, kernel, self.stride, dilation, a if depthwise else 1),
        )

    def _block(self, before: int, operation: Callable[[int, int, bool], nn.Module]) -> nn.Module:
        after, factor = self.channels, self.choices.bottleneck_factor
        if self.block == "basic":
            return nn.Sequential(operation(before, after, False), *self._squeeze("inner", after))
        inner = after * factor if self.block == "mbconv" else after // factor
        return nn.Sequential(
            normed_convolution(before, inner),
            _activation(self.choices),
            operation(inner, inner, self.block == "mbconv"),
            _activation(self.choices),
            *self._squeeze("inner", inner),
            normed_convolution(inner, after),
        )

    def _squeeze(self, place: str, channels: int) -> list[nn.Module]:
        ratio = self.choices.se_ratio * (2**self.level if self.choices.se_ratio_type == "relative" else 1)
        return [Gate(channels, ratio)] if self.choices.se in (place, "both") else []


def _channels(choices: GcnChoices, block: str, width: int) -> int:
    return width if block == "mbconv" else width * choices.bottleneck_factor


def _activation(choices: GcnChoices) -> nn.Module:
    return nn.ReLU(inplace=True) if choices.nonlinearity == "relu" else nn.SiLU(inplace=True)


def _scales(choice: int | str, depth: int) -> int:
    return min(depth + 1, 3) if choice == "linear" else int(choice)


def _chain(plans: list[_ModulePlan], channels: int) -> tuple[nn.Sequential, int]:
    befores = [channels, *(plan.channels for plan in plans)]
    return nn.Sequential(*(plan.build(before) for plan, before in zip(plans, befores, strict=False))), befores[-1]


def _input_branch(choices: GcnChoices, parents: tuple[int, ...]) -> tuple[nn.Sequential, int]:
    graph = adjacency(parents, choices.graph, in_input_branch=True)
    plans = [
        _ModulePlan(
            choices,
            graph,
            choices.block if depth else choices.initial_block,
            choices.residual if depth else choices.initial_residual,
            _scales(choices.input_temporal_scales, depth),
            choices.input_width,
        )
        for depth in range(choices.input_modules)
    ]
    return _chain(plans, 2)


def _main_levels(choices: GcnChoices, parents: tuple[int, ...], before: int) -> tuple[nn.Sequential, int]:
    graph = adjacency(parents, choices.graph, in_input_branch=False)
    plans = [
        _ModulePlan(
            choices,
            graph,
            choices.block,
            choices.residual,
            _scales(choices.main_temporal_scales, level * choices.main_modules_per_level + index),
            choices.main_width * 2**level,
            stride=1 if index else 2,
            level=level,
        )
        for level in range(choices.main_levels)
        for index in range(choices.main_modules_per_level)
    ]
    merged = _channels(choices, choices.block, choices.main_width)
    levels, channels = _chain(plans, merged)
    return nn.Sequential(normed_convolution(before, merged), _activation(choices), *levels), channels
