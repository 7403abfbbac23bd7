import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn import metrics

import foldwise
from foldwise.evaluation import EvidenceSettings
from foldwise.evaluation.curves import THRESHOLDS, curves_of
from foldwise.evaluation.decisions import choose_cutoffs
from foldwise.evaluation.evidence import in_depth
from foldwise.evaluation.intervals import wilson_interval
from foldwise.evaluation.planning import expected_intervals
from foldwise.evaluation.scored import Predicted, Scored
from foldwise.evaluation.settings import Threshold
from foldwise.evaluation.significance import delong_test, mean_interval, paired_t_test, welch_t_test
from foldwise.evaluation.subgroups import levels_of, site_alone, within

seeds = st.integers(0, 10**6)


def tied(seed, rows=120):
    generator = np.random.default_rng(seed)
    labels = (np.arange(rows) % 3 == 0).astype(int)
    return labels, *(expit(labels + generator.normal(size=(2, rows))).round(1).clip(0.02, 0.98))


def scored(labels, positive, groups, **settings):
    p = np.column_stack([1 - positive, positive])
    models, cutoffs = {"a": Predicted(p, (positive > 0.5) * 1)}, np.full(p.shape, 0.5)
    return Scored(("no", "yes"), labels, groups, models, "a", cutoffs, EvidenceSettings(**settings), 0)


@given(seeds)
def test_t_tests_and_their_interval_equal_scipys(seed):
    _, first, second = tied(seed, 15)
    assert paired_t_test(first, second) == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert welch_t_test(first, second[:9]) == pytest.approx(stats.ttest_ind(first, second[:9], equal_var=False).pvalue)
    assert mean_interval(first) == pytest.approx(tuple(stats.ttest_1samp(first, 0).confidence_interval()))


@given(seeds)
def test_delongs_test_equals_its_definition_over_all_pairs(seed):
    labels, *models = tied(seed)
    wins = [np.heaviside(p[labels == 1, None] - p[labels == 0], 0.5) for p in models]
    covariance = sum(np.cov([w.mean(axis) for w in wins]) / wins[0].shape[1 - axis] for axis in (0, 1))
    difference = np.subtract(*(metrics.roc_auc_score(labels, p) for p in models))
    expected = 2 * stats.norm.sf(abs(difference) / np.sqrt([1, -1] @ covariance @ [1, -1]))
    assert delong_test(labels == 1, *models) == pytest.approx(expected)


@given(st.integers(0, 40))
def test_a_proportion_of_independent_samples_gets_wilsons_interval(hits):
    level = 2 * stats.t.cdf(stats.norm.ppf(0.975), 39) - 1
    variance = hits / 40 * (1 - hits / 40) / 40 * 39 / 40
    expected = stats.binomtest(hits, 40).proportion_ci(method="wilson")
    assert wilson_interval(hits / 40, variance, 40, level) == pytest.approx(tuple(expected), abs=1e-7)


@given(seeds)
def test_curves_pass_through_scikit_learns_points(seed):
    labels, p, _ = tied(seed)
    curves = curves_of(labels == 1, p, np.arange(120) // 2, EvidenceSettings(resamples=200), 0)
    false, true, _ = metrics.roc_curve(labels, p, drop_intermediate=False)
    assert list(curves.roc["value"]) == pytest.approx([true[false <= x].max() for x in curves.roc["x"]])
    precision, recall, _ = metrics.precision_recall_curve(labels, p)
    assert list(curves.pr["value"][1:]) == pytest.approx([precision[recall >= x][-1] for x in curves.pr["x"][1:]])
    benefit = [((p > t) * np.where(labels, 1, -t / (1 - t))).mean() for t in THRESHOLDS]
    assert list(curves.net_benefit["value"]) == pytest.approx(benefit)
    assert (curves.roc["low"] <= curves.roc["high"]).all() and (curves.roc["low"] < curves.roc["value"]).any()


@given(seeds, st.sampled_from([0.5, 0.8, 0.95, 1]))
def test_a_target_threshold_is_the_best_one_that_meets_it(seed, target):
    labels, p, _ = tied(seed)
    false, true, _ = metrics.roc_curve(labels, p, drop_intermediate=False)

    def reached(**rule):
        called = p > choose_cutoffs(labels, np.column_stack([1 - p, p]), Threshold(**rule))[1]
        return called[labels == 1].mean(), called[labels == 0].mean()

    assert reached(sensitivity=target)[0] >= target and reached(sensitivity=target)[1] == false[true >= target].min()
    assert reached(specificity=target)[0] == true[1 - false >= target - 1e-12].max()


def test_groups_consistency_and_prevalence():
    labels, p, _ = tied(0, 240)
    groups = np.arange(240) % 60
    task = scored(labels, p, groups, prevalence=0.02)
    found = in_depth(task, task)
    means = pd.DataFrame({"label": labels, "p": p}).groupby(groups).mean()
    assert found["by_group"]["roc_auc"]["value"] == pytest.approx(
        metrics.roc_auc_score(means["label"], means["p"]), abs=0.01
    )
    assert found["consistency"]["value"] == np.mean([len(set(p[groups == g] > 0.5)) == 1 for g in range(60)])
    weights = np.where(labels, 0.02 / labels.mean(), 0.98 / (1 - labels.mean()))
    expected = metrics.precision_score(labels, p > 0.5, average=None, sample_weight=weights)
    assert [found["at_prevalence"][name]["value"] for name in ("npv", "ppv")] == pytest.approx(expected)
    assert found["confusion"] == metrics.confusion_matrix(labels, p > 0.5).tolist()


def test_a_site_that_gives_the_label_away_is_shown_and_one_class_gets_a_reason():
    labels, p, _ = tied(1)
    sites = pd.Series(np.where((labels == 1) & (np.arange(120) < 60), "sick ward", "clinic"))
    task = scored(labels, p, np.arange(120))
    assert site_alone(task, sites, sites, labels)["roc_auc"]["value"] == 0.75
    found = within(task, sites.astype("category"))
    assert found["sick ward"]["roc_auc"] == {"value": None, "low": None, "high": None, "note": "a class is missing"}
    clinic = sites == "clinic"
    assert found["clinic"]["roc_auc"]["value"] == pytest.approx(metrics.roc_auc_score(labels[clinic], p[clinic]))


def test_subgroups_never_show_a_rare_value():
    groups = np.arange(30)
    assert set(levels_of(pd.Series(["F", "f", "M"] * 9 + ["Ms Doe", "", "F"]), groups)) == {
        "F",
        "M",
        "(rare values)",
        "(empty)",
    }
    ages = levels_of(pd.Series([*map(str, range(40, 68)), "103", "n/a"]), groups)
    assert list(ages.unique()) == ["up to 49", "over 49, up to 59", "over 59", "(empty)"]


def test_compare_gives_the_reference_values_whatever_the_labels_are_called():
    labels, old, new = tied(2)
    table = foldwise.compare(labels, {"old": old, "new": new}, baseline="old")
    assert list(table.columns[:6]) == ["model", "metric", "value", "low", "high", "p_value"]
    own = table[table["model"] == "new"].set_index("metric")
    assert own.loc["pr_auc", "value"] == pytest.approx(metrics.average_precision_score(labels, new))
    assert own.loc["roc_auc", "p_delong"] == pytest.approx(own.loc["roc_auc", "p_value"], abs=0.06)
    assert own.loc["brier", "p_paired_t"] == pytest.approx(
        stats.ttest_rel((new - labels) ** 2, (old - labels) ** 2).pvalue
    )
    offset = optimize.minimize_scalar(lambda a: metrics.log_loss(labels, expit(a + logit(new)))).x
    assert own.loc["calibration_intercept", "value"] == pytest.approx(offset, abs=1e-5)
    # `abnormal` sorts first, so it is the first column.
    named = foldwise.compare(np.where(labels, "abnormal", "normal"), {"old": old, "new": np.c_[new, 1 - new]})
    pd.testing.assert_frame_equal(named, table)
    assert foldwise.compare(labels, {"old": old, "new": new}, np.arange(120) // 2)["p_delong"].isna().all()


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        ([0, 1, 1], [0.1, 0.2], {}, "y has 3 rows"),
        ([0, 1, None], [0.1, 0.2, 0.3], {}, "none missing"),
        (["a", "b"], [0.1, 0.2], {}, "positive class"),
        ([0, 1], [0.1, 2.0], {}, "outside 0 to 1"),
        ([0, 1], [0.1, 0.2], {"baseline": "mdel"}, "Did you mean 'model'"),
    ],
)
def test_compare_explains_bad_input(y, p, options, message):
    with pytest.raises(foldwise.InputError, match=message):
        foldwise.compare(y, {"model": p}, **options)


def test_the_expected_interval_is_about_the_real_one():
    labels = np.arange(150) < 50
    widths = []
    for seed in range(10):
        scores = np.sqrt(2) * stats.norm.ppf(0.85) * labels + np.random.default_rng(seed).normal(size=150)
        row = foldwise.compare(labels, {"a": expit(scores)}).iloc[0]
        widths.append(row["high"] - row["low"])
    assert np.ptp(expected_intervals(50, 100)["roc_auc"]) == pytest.approx(np.mean(widths), rel=0.15)
    assert expected_intervals(5, 10) is None
