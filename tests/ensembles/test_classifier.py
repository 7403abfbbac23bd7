import pickle

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score

from foldwise import FusionTreeClassifier, InputError

SMALL = {"generations": 5, "population": 20, "random_state": 0}


def noisy_models(rows, noises, seed=0):
    generator = np.random.default_rng(seed)
    y = generator.integers(2, size=rows)
    return expit(1.4 * y[:, None] - 0.7 + generator.normal(size=(rows, len(noises))) * noises), y


def test_a_planted_rule_is_found_among_24_models():
    generator = np.random.default_rng(11)
    P = generator.random((1000, 24))
    y = generator.random(1000) < expit(12 * (np.maximum(P[:, [3, 9]].min(1), P[:, [14, 20]].min(1)) - 0.45))
    found = FusionTreeClassifier(random_state=0).fit(P, y).formula_
    assert found == "highest of (lowest of (model3, model9), lowest of (model14, model20))"


def test_where_the_mean_is_optimal_it_stays_close():
    P, y = noisy_models(9000, np.full(12, 3.0))
    fused = FusionTreeClassifier(**SMALL).fit(P[:600], y[:600]).predict_proba(P[600:])[:, 1]
    assert roc_auc_score(y[600:], fused) > roc_auc_score(y[600:], P[600:].mean(axis=1)) - 0.003


def test_groups_keep_repeated_rows_from_passing_noise_off_as_a_rule():
    generator = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    P, y = generator.random((40, 10))[groups], groups % 2
    assert FusionTreeClassifier(random_state=0).fit(P, y, groups).formula_.startswith("log-odds average")
    assert not FusionTreeClassifier(random_state=0).fit(P, y).formula_.startswith("log-odds average")


@pytest.mark.parametrize("fitness", ["roc_auc", "pr_auc", "log_loss", "balanced_accuracy"])
def test_scikit_learns_conventions_with_three_named_classes(fitness):
    generator = np.random.default_rng(0)
    index = np.arange(150) % 3
    P = softmax(2 * np.eye(3)[index][:, None] + generator.normal(size=(150, 4, 3)), axis=2)
    y, model = np.array(["ak", "mel", "nv"])[index], FusionTreeClassifier(fitness=fitness, **SMALL)
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        model.predict(P)
    assert cross_val_score(model, P, y, groups=np.arange(150) // 3, cv=GroupKFold(2)).min() > 0.9
    restored = pickle.loads(pickle.dumps(model.fit(P, y)))
    assert np.array_equal(restored.predict_proba(P), clone(model).fit(P, y).predict_proba(P))


def test_a_budget_holds_and_unused_models_are_not_read():
    P, y = noisy_models(500, np.array([4, 1, 4, 1, 1, 4]))
    model = FusionTreeClassifier(budget=2.5, costs=[1, 1, 1, 1, 5, 1], **SMALL).fit(P, y)
    assert model.models_ == [1, 3]
    costs, qualities = ([tree[key] for tree in model.front_] for key in ("cost", "quality"))
    assert costs == [1, 2] and qualities[0] < qualities[1]
    expected = model.predict_proba(P)
    P[:, [0, 2, 4, 5]] = np.nan
    assert np.array_equal(model.predict_proba(P), expected)


def test_too_few_groups_give_equal_weights():
    P, y = noisy_models(40, np.array([1, 3]))
    assert FusionTreeClassifier(**SMALL).fit(P, y, groups=y).formula_ == "log-odds average of (50% model0, 50% model1)"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda P, y: (P[1:], y), "must match"),
        (lambda P, y: (P * 9 - 4, y), "logits"),
        (lambda P, y: (P * np.nan, y), "NaN"),
        (lambda P, y: (P, y * 0), "one class"),
        (lambda P, y: (P, np.arange(len(y)) % 3), "2 classes, but y has 3"),
        (lambda P, y: (np.stack([P, P], 2), y), "sum to"),
    ],
)
def test_bad_input_is_explained(change, message):
    with pytest.raises(InputError, match=message):
        FusionTreeClassifier().fit(*change(*noisy_models(30, np.ones(3))))
