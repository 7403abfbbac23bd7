"""The explanation methods by name. A new one is one more entry of `METHODS`."""

from collections.abc import Callable, Mapping

import numpy as np

from foldwise.cohort.errors import InputError, suggest
from foldwise.explain.case import Attribution, Case
from foldwise.explain.gradients import integrated_gradients
from foldwise.explain.lime import lime

METHODS: dict[str, Callable[[Case], Attribution]] = {"lime": lime, "ig": integrated_gradients}
MIXES = {"merged": ("lime", "ig")}
NO_EVIDENCE = 1e-5
"""A map that accounts for less probability than this holds only rounding error."""


def parts_of(method: str) -> tuple[str, ...]:
    if method not in METHODS | MIXES:
        raise InputError(f"There is no explanation method '{method}'. {suggest(method, METHODS | MIXES)}")
    return MIXES.get(method, (method,))


def attribute(case: Case, method: str) -> Attribution:
    maps = {name: METHODS[name](case) for name in parts_of(method)}
    kept = {name: attribution.values for name, attribution in maps.items() if attribution.strength > NO_EVIDENCE}
    notes = [note for attribution in maps.values() for note in attribution.notes]
    notes += [f"The {name} map holds no evidence, and is left out." for name in maps if name not in kept]
    facts = {"baseline": case.baseline_name} | {name: attribution.facts for name, attribution in maps.items()}
    if not kept:
        return Attribution(np.zeros(case.features.shape, np.float32), 0.0, facts, tuple(notes))
    strength = max(attribution.strength for attribution in maps.values())
    return Attribution(merge(kept) if method in MIXES else kept[method], strength, facts, tuple(notes))


def merge(maps: Mapping[str, np.ndarray]) -> np.ndarray:
    """Second-moment scaling: the mean of the maps, each divided by its own root mean square."""
    scaled = [values / np.sqrt(np.mean(values.astype(float) ** 2)) for values in maps.values()]
    return np.mean(scaled, axis=0).astype(np.float32)
