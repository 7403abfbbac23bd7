"""The explanation methods by name. A new one is one more entry of `METHODS`."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from foldwise.cohort import InputError, seed_of, suggest
from foldwise.explain.activations import activation_map
from foldwise.explain.case import Attribution, Case
from foldwise.explain.gradients import integrated_gradients
from foldwise.explain.surrogates import LIME, SHAP, surrogate

RANDOM = "random"


def _random(case: Case) -> Attribution:
    """The control. It is drawn anew for every input."""
    generator = np.random.default_rng(seed_of(case.seed, case.inputs.cpu().double().sum().item()))
    return Attribution(generator.uniform(-1, 1, case.feature_count).astype(np.float32)[case.features], 1.0)


METHODS: dict[str, Callable[[Case], Attribution]] = {
    "lime": partial(surrogate, LIME),
    "shap": partial(surrogate, SHAP),
    "ig": integrated_gradients,
    "gradcam": partial(activation_map, "gradcam"),
    "cam": partial(activation_map, "cam"),
    RANDOM: _random,
}
MIXES = {"merged": ("lime", "ig")}
NO_EVIDENCE = 1e-5
"""A map that accounts for less of the output than this holds only rounding error."""


def parts_of(method: str) -> tuple[str, ...]:
    """A mix is written as in `lime+gradcam`."""
    names = method.split("+")
    if unknown := [name for name in names if name not in METHODS | MIXES]:
        raise InputError(f"There is no explanation method '{unknown[0]}'. {suggest(unknown[0], METHODS | MIXES)}")
    return tuple(dict.fromkeys(part for name in names for part in MIXES.get(name, (name,))))


def attribute(case: Case, method: str, known: dict[str, Attribution] | None = None) -> Attribution:
    """`known` holds this case's single maps so far, and gains the new ones."""
    parts, known = parts_of(method), {} if known is None else known
    known |= {name: METHODS[name](case) for name in parts if name not in known}
    kept = {name: known[name] for name in parts if known[name].strength > NO_EVIDENCE}
    notes = [note for attribution in kept.values() for note in attribution.notes]
    ending = ", and is left out." if kept else "."
    notes += [f"The {name} map holds no evidence{ending}" for name in parts if name not in kept]
    facts = {"baseline": case.baseline_name} | {name: known[name].facts for name in parts}
    if not kept:
        return Attribution(np.zeros(case.features.shape, np.float32), 0.0, facts, tuple(notes))
    maps = {name: attribution.values for name, attribution in kept.items()}
    strength = max(attribution.strength for attribution in kept.values())
    return Attribution(merge(maps) if len(parts) > 1 else maps[parts[0]], strength, facts, tuple(notes))


def merge(maps: Mapping[str, np.ndarray]) -> np.ndarray:
    """Second-moment scaling: the mean of the maps, each divided by its own root mean square."""
    scaled = [values / np.sqrt(np.mean(values.astype(float) ** 2)) for values in maps.values()]
    return np.mean(scaled, axis=0).astype(np.float32)
