"""From the cases' records to scores with intervals, tests between methods, and a recommendation."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.evaluation import (
    MIN_T_GROUPS,
    SIGNIFICANCE,
    TOO_FEW_GROUPS,
    holm_within,
    mean_interval,
    paired_t_test,
    welch_t_test,
    wilson_interval,
)
from foldwise.explain.audit.measures import FAITHFULNESS, MEASURES, area
from foldwise.explain.methods import RANDOM

NO_SPREAD = "the same difference in every group"
# Rounding alone tells CAM from Grad-CAM where they are the same map.
SAME = 1e-5


@dataclass(frozen=True)
class Summary:
    scores: pd.DataFrame
    """method, measure, mean, median, low, high, cases, groups, note."""
    tests: pd.DataFrame
    """measure, method, against, difference, p_paired, p_holm, p_welch, note."""
    ranking: pd.DataFrame
    """method, rank, beats_random, with the best first."""
    verdict: str
    recommended: str | None


def summarise(records: pd.DataFrame, pools_ks: bool) -> Summary:
    """`records` have case, group, method, measure, k and value. The paper's Welch test `pools_ks` as samples."""
    records = records[records["measure"].isin(MEASURES)].dropna(subset="value")
    values = _by_case(records)
    methods = list(dict.fromkeys(records["method"]))
    scores, tests = [], []
    for measure in (name for name in MEASURES if name in values):
        cases = values[measure].unstack("method").reindex(columns=methods).dropna(axis=1, how="all")
        groups, points = cases.groupby("group").mean(), records[records["measure"] == measure]
        scores += [_score(name, measure, cases[name].dropna(), groups[name].dropna()) for name in cases]
        for pair in combinations(cases, 2):
            unpaired = [
                points["value"][points["method"] == name] if pools_ks and len(points) else cases[name].dropna()
                for name in pair
            ]
            tests.append(_test(measure, pair, groups[list(pair)].dropna().to_numpy().T, unpaired))
    tested = pd.DataFrame(tests, columns=["measure", "method", "against", "difference", "p_paired", "p_welch", "note"])
    tested.insert(5, "p_holm", holm_within(tested["p_paired"], tested["measure"]))
    return _judged(pd.DataFrame(scores), tested)


def _by_case(records: pd.DataFrame) -> pd.DataFrame:
    keys = ["group", "case", "method", "measure"]
    areas = records.groupby(keys).apply(lambda curve: area(curve["k"].to_numpy(float), curve["value"].to_numpy()))
    values = areas.unstack("measure")
    return values.assign(
        pgi_share=values["pgi"] / (values["pgi"] + values["pgu"]), removal_gap=values["insertion"] - values["deletion"]
    )


def _score(method: str, measure: str, cases: pd.Series, groups: pd.Series) -> dict[str, object]:
    low, high = np.clip(mean_interval(groups.to_numpy()), *MEASURES[measure].limits)
    if measure == "pointing" and np.isfinite(low):
        low, high = wilson_interval(groups.mean(), groups.var(ddof=0) / len(groups), len(groups), 0.95)
    return {
        **{"method": method, "measure": measure, "mean": groups.mean(), "median": cases.median()},
        **{"low": low, "high": high, "cases": len(cases), "groups": len(groups)},
        "note": TOO_FEW_GROUPS * (len(groups) < MIN_T_GROUPS),
    }


def _test(measure: str, pair: tuple[str, str], paired: np.ndarray, unpaired: list[pd.Series]) -> list[object]:
    first, second = paired[0], np.where(np.abs(paired[0] - paired[1]) <= SAME * np.abs(paired[0]), paired[0], paired[1])
    p_value = paired_t_test(first, second)
    note = "" if np.isfinite(p_value) else TOO_FEW_GROUPS if len(first) < MIN_T_GROUPS else NO_SPREAD
    difference = (first - second).mean() if len(first) else np.nan
    return [measure, *pair, difference, p_value, welch_t_test(*(each.to_numpy() for each in unpaired)), note]


def _judged(scores: pd.DataFrame, tests: pd.DataFrame) -> Summary:
    """The tests against random on faithfulness are one family, corrected together."""
    family = tests[tests["measure"].isin(FAITHFULNESS) & (tests["against"] == RANDOM)]
    is_clear = holm_within(family["p_paired"], family["against"]) < SIGNIFICANCE
    winners, losers = (set(family["method"][is_clear & (sign * family["difference"] > 0)]) for sign in (1, -1))
    faithful = scores[scores["measure"].isin(FAITHFULNESS)].round(5)
    # Summed, a measure that tells the methods apart outweighs one that doesn't.
    ranks = faithful.groupby("method", sort=False)["mean"].sum().rank(ascending=False)
    ranking = ranks.sort_values(kind="stable").rename("rank").reset_index()
    ranking["beats_random"] = ranking["method"].isin(winners - losers)
    if trusted := list(ranking["method"][ranking["beats_random"]]):
        others = f" Also better than random, in order: {', '.join(trusted[1:])}." * (len(trusted) > 1)
        verdict = f"Use {trusted[0]}: it is more faithful to the ensemble than a random map.{others}"
        return Summary(scores, tests, ranking, verdict, trusted[0])
    if family["p_paired"].isna().all():
        return Summary(scores, tests, ranking, "These cases have too few groups to test any method.", None)
    verdict = "No method is shown to beat a random map on these cases. Don't rely on the maps; more groups may tell."
    return Summary(scores, tests, ranking, verdict, None)
