"""The whole ensemble as one differentiable torch module."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from foldwise.ensembles.fusion.fusion import Fusion


class EnsembleModule(nn.Module):
    """Maps images (n x 3 x height x width, 0 to 1) or windows (n x 2 x frames x joints) to probabilities.

    Each trunk runs once, however many members share it.
    """

    def __init__(
        self,
        trunks: Sequence[nn.Module],
        members: Sequence[nn.Module],
        trunk_of_member: Sequence[int],
        members_of_leaf: Sequence[Sequence[int]],
        fusion: Fusion,
    ) -> None:
        super().__init__()
        self.trunks, self.members = nn.ModuleList(trunks), nn.ModuleList(members)
        self.trunk_of_member, self.members_of_leaf, self.fusion = trunk_of_member, members_of_leaf, fusion

    def member_probabilities(self, inputs: Tensor) -> Tensor:
        """Inputs x members x classes."""
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        features = [trunk(inputs) for trunk in self.trunks]
        logs = [member(features[trunk]) for member, trunk in zip(self.members, self.trunk_of_member, strict=True)]
        return torch.stack(logs, dim=1).exp()

    def forward(self, inputs: Tensor) -> Tensor:
        members = self.member_probabilities(inputs)
        return self.fusion([members[:, list(indices)].mean(1) for indices in self.members_of_leaf], torch)
