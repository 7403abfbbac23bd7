"""Heads turn a network's outputs into log-probabilities, always in float32."""

import torch
from torch import Tensor, nn


def output_count(classes: int) -> int:
    return 1 if classes == 2 else classes


class SoftmaxHead(nn.Module):
    """For two classes, this is the sigmoid of one output."""

    def __init__(self, classes: int) -> None:
        super().__init__()

    def forward(self, outputs: Tensor) -> Tensor:
        if outputs.shape[1] == 1:
            outputs = torch.cat([torch.zeros_like(outputs), outputs], dim=1)
        return outputs.float().log_softmax(dim=1)


class GevHead(nn.Module):
    """The generalised extreme value distribution function, whose asymmetry suits rare classes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.mu = nn.Parameter(torch.zeros(output_count(classes)))
        self.log_sigma = nn.Parameter(torch.zeros(output_count(classes)))
        self.xi = nn.Parameter(torch.zeros(()))

    def log_cdf(self, outputs: Tensor) -> Tensor:
        z = (outputs.float() - self.mu) / self.log_sigma.exp()
        u = self.xi * z
        # The series keeps xi's gradient alive at zero; the other branch must stay finite where unused.
        is_small = u.abs() < 1e-2
        series = -z * (1 - u / 2 + u**2 / 3 - u**3 / 4)
        exact = -torch.log1p(u.clamp(min=-1 + 1e-6)) / torch.where(is_small, 1.0, self.xi)
        s = torch.where(is_small, series, exact)
        s = torch.where(u <= -1, 30 * self.xi.sign().detach(), s)
        return -s.clamp(-30, 10).exp()

    def forward(self, outputs: Tensor) -> Tensor:
        log_cdf = self.log_cdf(outputs)
        if outputs.shape[1] == 1:
            return torch.cat([torch.log(-torch.expm1(log_cdf)), log_cdf], dim=1)
        return log_cdf.log_softmax(dim=1)


HEADS = {"softmax": SoftmaxHead, "sigmoid": SoftmaxHead, "gev": GevHead}
