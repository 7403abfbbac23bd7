"""Integrated Gradients, with steps added where the path needs them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from foldwise.explain.case import Attribution, Case
from foldwise.training import on_cores

TOLERANCE = 0.02
FIRST_STRETCHES = 4
STEPS_A_STRETCH = 4
NO_CHANGE = 1e-4


@dataclass(frozen=True)
class _Stretch:
    start: float
    end: float
    values: Tensor
    error: float
    """How far the values' sum is from the output's change along this stretch."""


def integrated_gradients(case: Case) -> Attribution:
    """Halve the worst stretch of the path until the values sum to the output's change.

    The output mostly changes within a short stretch, so this needs fewer steps than raising them everywhere.
    """
    explainer = IntegratedGradients(case.output)
    outputs: dict[float, float] = {}

    def at(place: float) -> Tensor:
        return case.baseline.lerp(case.inputs, place)

    def integrate(ends: tuple[float, float]) -> _Stretch:
        start, end = ends
        # Every member's activations are held for the backward pass, which one step at a time keeps in cache.
        at_once = 1 if case.inputs.is_cpu else STEPS_A_STRETCH
        values = explainer.attribute(at(end), at(start), n_steps=STEPS_A_STRETCH, internal_batch_size=at_once).detach()
        return _Stretch(start, end, values, float(values.sum()) - (outputs[end] - outputs[start]))

    def cut(start: float, end: float, count: int) -> list[_Stretch]:
        places = [start + (end - start) * index / count for index in range(count + 1)]
        with torch.inference_mode():
            outputs.update({place: float(case.output(at(place))) for place in places if place not in outputs})
        return on_cores(integrate, list(pairwise(places)), case.inputs.device.type)

    stretches = cut(0.0, 1.0, FIRST_STRETCHES)
    change = outputs[1.0] - outputs[0.0]
    steps = FIRST_STRETCHES * STEPS_A_STRETCH

    def relative_error() -> float:
        return abs(sum(stretch.error for stretch in stretches)) / max(abs(change), NO_CHANGE)

    while relative_error() > TOLERANCE and steps + 2 * STEPS_A_STRETCH <= case.settings.max_steps:
        worst = stretches.pop(max(range(len(stretches)), key=lambda index: abs(stretches[index].error)))
        stretches += cut(worst.start, worst.end, 2)
        steps += 2 * STEPS_A_STRETCH
    error = relative_error()
    notes = (f"Integrated Gradients missed the output's change by {error:.0%} after {steps} steps.",)
    values = torch.cat([stretch.values for stretch in stretches]).sum(dim=(0, 1)).float().cpu().numpy()
    # By feature, as for LIME, since single values cancel each other.
    strength = float(np.abs(np.bincount(case.features.ravel(), values.ravel())).sum())
    facts = {"steps": steps, "output_change": change, "completeness_error": error}
    return Attribution(values, strength, facts, notes if error > TOLERANCE else ())
