"""Each operator, once. `xp` is NumPy in the search and torch in the ensemble.

Inputs are classes x rows. Two classes travel as the positive one alone, so that min means "and" and
max means "or".
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from types import ModuleType
from typing import Any, Literal

Inputs = Sequence[Any]
Parameters = tuple[float, ...]

ODDS_MARGIN = 0.02
"""Added to both sides of the odds, so that one overconfident model can't outvote all the others."""
SOFTNESS = 0.05
"""Choosing by a threshold blends inputs whose distances differ by about this much, so that it has no jump."""


@dataclass(frozen=True)
class Operator:
    apply: Callable[[Inputs, Parameters, ModuleType], Any]
    words: str
    takes: Literal["nothing", "weights", "threshold"] = "nothing"
    keeps_sum: bool = False
    """Whether class probabilities still sum to one afterwards."""


def soft_logit(probabilities: Any, xp: ModuleType) -> Any:
    return xp.log((probabilities + ODDS_MARGIN) / (1 + ODDS_MARGIN - probabilities))


def _weighted(inputs: Inputs, weights: Parameters, xp: ModuleType) -> Any:
    total = inputs[0] * weights[0]
    for index in range(1, len(inputs)):
        total += inputs[index] * weights[index]
    return total


def _mean(inputs: Inputs, parameters: Parameters, xp: ModuleType) -> Any:
    return sum(inputs[1:], inputs[0]) / len(inputs)


def _odds(inputs: Inputs, weights: Parameters, xp: ModuleType) -> Any:
    return 1 / (1 + xp.exp(-_weighted([soft_logit(x, xp) for x in inputs], weights, xp)))


def _median(inputs: Inputs, parameters: Parameters, xp: ModuleType) -> Any:
    # Half a bubble sort on whole arrays: for a few inputs, far quicker than sorting every row.
    values, count = list(inputs), len(inputs)
    for settled in range(count // 2 + 1):
        for index in range(count - 1 - settled):
            pair = values[index], values[index + 1]
            values[index], values[index + 1] = xp.minimum(*pair), xp.maximum(*pair)
    return (values[count // 2] + values[(count - 1) // 2]) / 2


def _by_distance(sign: int) -> Callable[[Inputs, Parameters, ModuleType], Any]:
    def choose(inputs: Inputs, parameters: Parameters, xp: ModuleType) -> Any:
        shares = [xp.exp(abs(x - parameters[0]) * (sign / SOFTNESS)) for x in inputs]
        return _weighted(inputs, tuple(shares), xp) / sum(shares[1:], shares[0])

    return choose


OPERATORS = {
    "mean": Operator(_mean, "average", keeps_sum=True),
    "weighted": Operator(_weighted, "weighted average", "weights", keeps_sum=True),
    "odds": Operator(_odds, "log-odds average", "weights"),
    "min": Operator(lambda inputs, _, xp: reduce(xp.minimum, inputs), "lowest"),
    "max": Operator(lambda inputs, _, xp: reduce(xp.maximum, inputs), "highest"),
    "median": Operator(_median, "median"),
    "nearest": Operator(_by_distance(-1), "nearest to", "threshold"),
    "farthest": Operator(_by_distance(1), "farthest from", "threshold"),
}
