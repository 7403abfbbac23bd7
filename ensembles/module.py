"""The whole ensemble as one differentiable torch module."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from foldwise.ensembles.fusion.fusion import Fusion
from foldwise.training import on_cores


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
        # Each member's body and head.
        self.parts = [tuple(member.children()) for member in members]

    def member_outputs(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Probabilities (inputs x members x classes), and all members' logits side by side."""
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        # A user's hooks, tracer or compiler wouldn't follow into other threads.
        spread: Callable[..., Iterable[Tensor]] = map
        if torch.is_inference_mode_enabled():
            spread = partial(on_cores, device=inputs.device.type)
        features = list(spread(lambda trunk: trunk(inputs), list(self.trunks)))
        members = range(len(self.parts))
        logits = list(spread(lambda index: self.parts[index][0](features[self.trunk_of_member[index]]), members))
        logs = [head(outputs) for (_, head), outputs in zip(self.parts, logits, strict=True)]
        return torch.stack(logs, dim=1).exp(), torch.cat(logits, dim=1)

    def member_probabilities(self, inputs: Tensor) -> Tensor:
        return self.member_outputs(inputs)[0]

    def leaves(self, members: Tensor) -> list[Tensor]:
        return [members[:, list(indices)].mean(1) for indices in self.members_of_leaf]

    def with_logits(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        members, logits = self.member_outputs(inputs)
        return self.fusion(self.leaves(members), torch), logits

    def forward(self, inputs: Tensor) -> Tensor:
        return self.with_logits(inputs)[0]
