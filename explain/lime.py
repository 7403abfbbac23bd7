"""LIME: a weighted ridge regression of the output on which features are shown."""

from collections.abc import Iterator

import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import LimeBase
from torch import Tensor

from foldwise.explain.case import Attribution, Case
from foldwise.training.hardware import batch_size_for, choose_precision

KERNEL_WIDTH = 0.25


def lime(case: Case) -> Attribution:
    count, device = int(case.features.max()) + 1, case.inputs.device
    generator = torch.Generator().manual_seed(case.seed)

    def masks(inputs: Tensor) -> Iterator[Tensor]:
        # A mask's complement cancels part of its sampling error.
        while True:
            shown = (torch.rand(1, count, generator=generator) < 0.5).to(device)
            yield from (shown, ~shown)

    def closeness(inputs: Tensor, masked: Tensor, shown: Tensor) -> Tensor:
        cosine_distance = 1 - shown.float().mean().sqrt()
        return torch.exp(-((cosine_distance / KERNEL_WIDTH) ** 2) / 2)

    explainer = LimeBase(
        case.output,
        SkLearnRidge(alpha=1.0),
        closeness,
        masks,
        perturb_interpretable_space=True,
        from_interp_rep_transform=lambda shown, inputs: torch.where(shown[0, case.features], inputs, case.baseline),
        to_interp_rep_transform=None,
    )
    # bfloat16 moves the weights far less than sampling does.
    precision = choose_precision(case.module, device.type)
    with torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16"):
        weights = explainer.attribute(
            case.inputs,
            n_samples=case.settings.samples,
            perturbations_per_eval=batch_size_for(case.inputs.numel(), device),
        )
    facts = {"features": count, "samples": case.settings.samples, "precision": precision}
    return Attribution(weights[0].cpu()[case.features.cpu()].numpy(), float(weights.abs().sum()), facts)
