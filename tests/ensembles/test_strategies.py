import numpy as np
import pytest

from foldwise.ensembles.search.strategies import STRATEGIES, KBestSearch, decode, encode, sample
from foldwise.ensembles.seeding import seeded


def best_after_search(name, seed):
    """The loss is the number of choices that differ from a planted architecture."""
    with seeded(seed):
        planted, tried = np.array(encode(sample())), []
        for _ in range(80):
            choices = STRATEGIES[name].propose(tried)
            tried.append((choices, float((encode(choices) != planted).sum())))
    return min(loss for _, loss in tried)


@pytest.mark.parametrize("name", ["evolved", "k_best"])
def test_strategies_get_nearer_to_a_planted_architecture_than_chance(name):
    guided, blind = (np.mean([best_after_search(each, seed) for seed in range(5)]) for each in (name, "random"))
    assert guided < blind - 1.5


def test_k_best_cools_after_five_failures_in_a_row():
    temperature = KBestSearch().temperature
    assert [temperature([1.0] * 5 + [2.0] * failures) for failures in (4, 5, 10, 15, 40)] == [10, 7, 4, 1, 1]
    assert temperature([1.0] * 5 + [2.0] * 4 + [0.5] + [2.0] * 4) == 10


def test_genes_round_trip():
    with seeded(0):
        assert all(decode(encode(choices)) == choices for choices in (sample() for _ in range(50)))
