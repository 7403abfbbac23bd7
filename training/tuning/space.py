"""From ranges and choices to Optuna's distributions, and from its proposals to recipes."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from foldwise.cohort import InputError, Problems, key_of, validate
from foldwise.training.gcn.choices import gcn_choices
from foldwise.training.settings import Recipe
from foldwise.training.tuning.settings import Dimension, Range

# Nothing here mirrors, crops or turns an image, or raises the number of epochs.
USUAL_SPACES: dict[str, dict[str, Dimension]] = {
    "images": {
        "learning_rate": Range(low=2e-4, high=1e-2, log=True),
        "early_rate": Range(low=0.02, high=1, log=True),
        "weight_decay": Range(low=1e-3, high=0.3, log=True),
        "head": ("softmax", "gev"),
        "augment.shift": Range(low=0, high=0.12),
        "augment.mixup": (0, 0.3, 0.6),
    },
    "skeletons": {
        "learning_rate": Range(low=1e-3, high=3e-2, log=True),
        "weight_decay": Range(low=1e-3, high=0.3, log=True),
        "augment.rotate": Range(low=0, high=45),
        "augment.scale": Range(low=0, high=0.3),
        "augment.posture": Range(low=0, high=0.06),
        "augment.tempo": Range(low=0, high=0.3),
        "augment.mixup": (0, 0.3, 0.6),
    },
}


def usual_space(template: Recipe, kind: str) -> "Space":
    """Widened to hold the recipe itself, which the trials must beat."""
    dimensions = dict(USUAL_SPACES[kind])
    for key, own in Space(template, dimensions).values(template).items():
        if isinstance(usual := dimensions[key], Range):
            dimensions[key] = Range(low=min(usual.low, own), high=max(usual.high, own), log=usual.log and own > 0)
        elif own not in usual:
            dimensions[key] = (*usual, own)
    return Space(template, dimensions)


class Space:
    def __init__(self, template: Recipe, dimensions: Mapping[str, Dimension]) -> None:
        self.template, self.dimensions = template, dimensions
        self.distributions: dict[str, BaseDistribution] = {}
        self._choices: dict[str, dict[str, Any]] = {}
        self.examples: list[Recipe] = []
        """The template with each choice, and with each end of each range."""
        problems = Problems()
        for key, dimension in dimensions.items():
            with problems.collect(f"tune.space.{key}: "):
                self.distributions[key] = self._distribution(key, dimension)
        problems.raise_any()

    def recipe(self, params: Mapping[str, Any]) -> Recipe:
        """Named after its settings, which are rounded so that they read well in a study file."""
        rounded = {key: float(f"{value:.3g}") for key, value in params.items() if isinstance(value, float)}
        chosen = {key: self._choices[key][value] for key, value in params.items() if key in self._choices}
        recipe = self._changed({**params, **rounded, **chosen})
        name = f"{self.template.name[:70]}-{key_of(recipe)[:6]}"
        return recipe if recipe == self.template else recipe.model_copy(update={"name": name})

    def values(self, recipe: Recipe) -> dict[str, Any]:
        return {key: self._value(recipe, key) for key in self.dimensions}

    def start(self) -> dict[str, Any]:
        """The template's own settings, as far as they lie in the space."""
        params: dict[str, Any] = {}
        for key, value in self.values(self.template).items():
            if isinstance(dimension := self.dimensions[key], Range):
                params |= {key: value} if value is not None and dimension.low <= value <= dimension.high else {}
            else:
                same = [
                    n for n, each in self._choices[key].items() if self._value(self._changed({key: each}), key) == value
                ]
                params |= {key: same[0]} if same else {}
        return params

    def _distribution(self, key: str, dimension: Dimension) -> BaseDistribution:
        if key == "name":
            raise InputError("A name can't be tuned.")
        tried = (dimension.low, dimension.high) if isinstance(dimension, Range) else dimension
        self.examples += [self._changed({key: value}) for value in tried]
        if not isinstance(dimension, Range):
            self._choices[key] = {str(choice): choice for choice in dimension}
            return CategoricalDistribution(list(self._choices[key]))
        if isinstance(self._value(self.examples[-1], key), int):
            return IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
        return FloatDistribution(dimension.low, dimension.high, dimension.log)

    def _value(self, recipe: Recipe, key: str) -> Any:
        return reduce(lambda level, step: level[step], key.split("."), self._settings(recipe))

    def _settings(self, recipe: Recipe) -> dict[str, Any]:
        if any(key.startswith("architecture.") for key in self.dimensions):
            return recipe.model_dump() | {"architecture": gcn_choices(recipe.architecture).model_dump()}
        return recipe.model_dump()

    def _changed(self, values: Mapping[str, Any]) -> Recipe:
        settings = self._settings(self.template)
        for key, value in values.items():
            section, _, inner = key.partition(".")
            is_nested = inner and isinstance(settings.get(section), dict)
            settings |= {section: settings[section] | {inner: value}} if is_nested else {key: value}
        return validate(Recipe, settings)
