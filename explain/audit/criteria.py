"""The skin paper's criteria as numbers: consistency, fidelity, sensitivity and clinical relevance."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch import nn

from foldwise.explain.audit.measures import Record, correlation
from foldwise.explain.case import Attribution, Case, make_case
from foldwise.explain.methods import RANDOM, attribute, parts_of
from foldwise.explain.segments import SEGMENTATIONS
from foldwise.explain.surrogates import LIME, SHAP, fit_surrogate

Maps = Mapping[str, Attribution]
REMOVED_PERCENTS = (0, 5, 10, 20, 35, 50, 75, 100)
CONFIDENT = 0.9
HIT_SHARE = 0.25
BORDER_WIDTH = 0.04
"""To each side of the mask's outline, as a share of the image's shorter side."""
SAMPLES_A_SEGMENT = (1, 2, 4)
SEEDED = ("lime", "shap", RANDOM)


def removal(case: Case, orders: Mapping[str, np.ndarray]) -> Iterator[Record]:
    """The class's probability as the top features are hidden, or are the only ones shown."""
    counts = np.ceil(np.array(REMOVED_PERCENTS) * case.feature_count / 100)
    for method, order in orders.items():
        is_top = order.argsort() < counts[:, None]
        for measure, shown in (("deletion", ~is_top), ("insertion", is_top)):
            for percent, value in zip(REMOVED_PERCENTS, case.hiding(shown)[:, case.target], strict=True):
                yield Record(method, measure, float(value), percent)


def agreement(case: Case, maps: Maps, probability: float) -> Iterator[Record]:
    """With the single methods that a method isn't made of, on confident cases."""
    for method in maps:
        others = [name for name in maps if parts_of(name) == (name,) and name not in (RANDOM, *parts_of(method))]
        if others and probability >= CONFIDENT:
            yield Record(method, "agreement", float(np.mean([_likeness(case, maps[method], maps[o]) for o in others])))


def hits(case: Case, mask: np.ndarray) -> np.ndarray:
    """The features that count as being in the mask: by a share of themselves, or of the mask."""
    inside = np.bincount(case.features.ravel(), mask.ravel())
    return (case.by_feature(mask) >= HIT_SHARE) | (inside >= HIT_SHARE * inside.sum())


def relevance(case: Case, maps: Maps, orders: Mapping[str, np.ndarray], mask: np.ndarray) -> Iterator[Record]:
    regions = {"mask_share": mask}
    if case.kind == "images":
        from_outline = np.where(mask, distance_transform_edt(mask), distance_transform_edt(~mask))
        border = from_outline <= BORDER_WIDTH * min(mask.shape)
        regions |= {"border_share": border, "interior_share": mask & ~border}
    for method, attribution in maps.items():
        support = np.maximum(attribution.values, 0).astype(float)
        shares = {measure: support[region].sum() / (support.sum() or 1) for measure, region in regions.items()}
        shares |= {"mask_lift": shares["mask_share"] / mask.mean(), "pointing": hits(case, mask)[orders[method][0]]}
        yield from (Record(method, measure, float(value)) for measure, value in shares.items())


def repeated(case: Case, item: np.ndarray, maps: Maps, probabilities: np.ndarray) -> Iterator[Record]:
    """Explain again: with another seed, with random weights, and for the runner-up class."""
    settled = {name: each for name, each in maps.items() if parts_of(name) == (name,) and name not in SEEDED}
    # A random network's maps may never become stable, and need only be told from the real ones.
    brief = case.settings.model_copy(update={"samples": 4 * case.feature_count, "max_steps": 16})
    device, shuffled = case.inputs.device.type, _with_shuffled_weights(case.module, case.seed)
    others = {
        "consistency": (replace(case, seed=case.seed + 1), settled),
        "randomised": (make_case(shuffled, item, case.kind, case.target, brief, case.seed + 1, device), {}),
    }
    # Of two classes, one's map is the other's negative.
    if len(probabilities) > 2:
        rival = next(int(index) for index in np.argsort(-probabilities) if index != case.target)
        others["sensitivity"] = (replace(case, target=rival), {})
    for measure, (other, known) in others.items():
        for method in maps:
            likeness = _likeness(case, maps[method], attribute(other, method, known))
            value = {"consistency": likeness, "randomised": abs(likeness), "sensitivity": (1 - likeness) / 2}[measure]
            yield Record(method, measure, value)


def sampling_study(case: Case, item: np.ndarray, methods: list[str]) -> Iterator[Record]:
    """Consistency by the number of samples: of LIME with each segmentation, and of SHAP with the chosen one."""
    for method, sampling in (("lime", LIME), ("shap", SHAP)):
        for way in (SEGMENTATIONS if method == "lime" else [case.settings.segmentation]) if method in methods else []:
            settings, own = case.settings.model_copy(update={"segmentation": way}), case
            if settings != case.settings:
                own = make_case(case.module, item, case.kind, case.target, settings, case.seed, case.inputs.device.type)
            for samples in (2 * (factor * settings.segments // 2) for factor in SAMPLES_A_SEGMENT):
                fits = [fit_surrogate(sampling, replace(own, seed=own.seed + step), samples) for step in (0, 1)]
                yield Record(f"{method}, {way}", "sampling", correlation(fits[0].weights, fits[1].weights), samples)


def _likeness(case: Case, first: Attribution, second: Attribution) -> float:
    return correlation(case.by_feature(first.values), case.by_feature(second.values))


def _with_shuffled_weights(module: nn.Module, seed: int) -> nn.Module:
    """Shuffling keeps each layer's scale. Fresh weights would not, now that batch norm is folded into them."""
    shuffled, generator = copy.deepcopy(module), torch.Generator().manual_seed(seed)
    for weights in shuffled.parameters():
        if weights.ndim > 1:
            order = torch.randperm(weights[0].numel(), generator=generator).to(weights.device)
            weights.copy_(weights.flatten(1)[:, order].view_as(weights))
    return shuffled
