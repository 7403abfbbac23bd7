import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from foldwise.evaluation import EvidenceSettings
from foldwise.evaluation.bootstrap import score_models
from foldwise.evaluation.calibration import Calibration
from foldwise.evaluation.decisions import choose_cutoffs, decide, members_agree
from foldwise.evaluation.intervals import holm, paired_p_value
from foldwise.evaluation.metrics import METRICS, score
from foldwise.evaluation.tally import Tally, Weighted


def two(positive):
    return np.column_stack([1 - positive, positive])


def patients(seed, count=150, scans=4):
    generator = np.random.default_rng(seed)
    sick = np.arange(count) % 3 == 0
    shared = np.repeat(1.2 * sick + 0.9 * generator.normal(size=count), scans)
    scores = shared + np.sqrt(1 - 0.81) * generator.normal(size=count * scans)
    return np.repeat(sick, scans).astype(int), two(expit(scores)), np.repeat(np.arange(count), scans)


def scored(labels, models, groups, **settings):
    models = {name: (p, p.argmax(axis=1)) for name, p in models.items()}
    return score_models(labels, models, groups, "a", EvidenceSettings(**settings), 0).set_index(["model", "metric"])


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_weighted_metrics_equal_scikit_learns_with_ties(seed, classes):
    generator = np.random.default_rng(seed)
    labels, groups = np.arange(60) % classes, generator.permutation(60) % 20
    raw = generator.integers(1, 4, (60, classes))
    p, counts = raw / raw.sum(axis=1, keepdims=True), generator.integers(1, 4, 20)
    called, weight = p.argmax(axis=1), {"sample_weight": counts[groups]}
    indices = [1] if classes == 2 else range(classes)
    expected = {
        "roc_auc": np.mean([metrics.roc_auc_score(labels == c, p[:, c], **weight) for c in indices]),
        "pr_auc": np.mean([metrics.average_precision_score(labels == c, p[:, c], **weight) for c in indices]),
        "accuracy": metrics.accuracy_score(labels, called, **weight),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, called, **weight),
        "f1": metrics.f1_score(labels, called, labels=indices, average="macro", **weight),
        "brier": metrics.brier_score_loss(labels, p, **weight),
        "log_loss": metrics.log_loss(labels, p, **weight),
    }
    if classes == 2:
        precision, recall, *_ = metrics.precision_recall_fscore_support(labels, called, **weight)
        expected |= {
            "npv": precision[0],
            "ppv": precision[1],
            "specificity": recall[0],
            "sensitivity": recall[1],
        }
    weighted = Weighted(Tally(labels, p, called, groups), counts[:, None].astype(float))
    assert {name: METRICS[name].compute(weighted)[0] for name in expected} == pytest.approx(expected)


def test_calibration_slope_is_a_logistic_regressions_and_calibrating_makes_it_one():
    labels, p, _ = patients(0)
    reference = LogisticRegression(C=np.inf, tol=1e-10).fit(np.log(p[:, 1:] / p[:, :1]), labels)
    assert score("calibration_slope", labels, p) == pytest.approx(reference.coef_[0, 0], abs=1e-4)
    calibrated = Calibration.fit(labels, p).apply(p)
    assert score("calibration_slope", labels, calibrated) == pytest.approx(1, abs=0.03)
    assert calibrated[:, 1].mean() == pytest.approx(labels.mean(), abs=0.005)


def test_patient_intervals_cover_the_truth_where_scan_intervals_do_not():
    truth, covered = stats.norm.cdf(1.2 / np.sqrt(2)), {"default": 0, "paper": 0}
    for seed in range(150):
        labels, p, groups = patients(seed)
        for procedure in covered:
            settings = EvidenceSettings(procedure=procedure, resamples=300)
            row = score_models(labels, {"a": (p, p.argmax(1))}, groups, "a", settings, seed, ["roc_auc"]).iloc[0]
            covered[procedure] += (row["low"] <= truth <= row["high"]) / 150
    assert covered["default"] >= 0.92 and covered["paper"] < 0.8


def test_the_papers_interval_is_scipys_percentile_interval():
    labels, p, groups = patients(1, scans=1)
    ours = scored(labels, {"a": p}, groups, procedure="paper", resamples=5000).loc["a", "roc_auc"]
    options = {"paired": True, "method": "percentile", "confidence_level": 0.9, "n_resamples": 1000, "rng": 0}
    theirs = stats.bootstrap((labels, p[:, 1]), metrics.roc_auc_score, **options).confidence_interval
    assert (ours["low"], ours["high"]) == pytest.approx(tuple(theirs), abs=0.008)


def test_p_values_tell_a_better_model_from_an_equal_one():
    labels, p, groups = patients(2)
    table = scored(labels, {"a": p, "same": p, "better": (p + two(labels)) / 2}, groups)
    assert table.loc[("same", "roc_auc"), "p_value"] == 1
    assert table.loc[("better", "roc_auc"), ["p_value", "p_holm"]].tolist() == pytest.approx([1 / 1001, 2 / 1001])
    assert paired_p_value(-1, np.array([-3.0, -1, -1, 1]), groups=None) == 4 / 5
    assert holm(np.array([0.01, 0.04, 0.03])) == pytest.approx([0.03, 0.06, 0.06])


def test_a_perfect_score_keeps_an_interval_and_few_groups_get_none():
    labels, _, groups = patients(3, count=60)
    perfect = scored(labels, {"a": two(labels * 0.8 + 0.1)}, groups).loc["a"]
    assert 0.8 < perfect.loc["sensitivity", "low"] < 0.85 and perfect.loc["sensitivity", "high"] == pytest.approx(1)
    assert np.isnan(perfect.loc["calibration_slope", "value"])
    few = scored(labels, {"a": two(labels * 0.8 + 0.1)}, groups % 3).loc["a", "roc_auc"]
    assert (few["value"], few["note"]) == (1, "too few groups") and np.isnan(few["low"])


def test_the_threshold_is_youdens():
    labels, p, _ = patients(4)
    false, true, _ = metrics.roc_curve(labels, p[:, 1])
    decided = decide(p, choose_cutoffs(labels, p))
    assert metrics.balanced_accuracy_score(labels, decided) == pytest.approx((1 + (true - false).max()) / 2)


@given(st.lists(st.integers(0, 100), min_size=5, max_size=5))
def test_members_agree_when_their_interquartile_range_excludes_the_threshold(percents):
    opinions, cutoffs = np.array(percents) / 100, (0.695, 0.305)
    decided = decide(two(np.median(opinions)[None]), cutoffs)
    low, high = np.quantile(opinions, [0.25, 0.75])
    assert members_agree(two(opinions)[None], decided, cutoffs)[0] == (not low < 0.305 < high)
